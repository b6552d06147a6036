import { isRecord, jsonObject } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import type { HttpResponse } from '../../system/http/request.js';
import { askedWaitMs } from '../../system/http/retry.js';
import { redact } from '../../system/redact.js';
import { LOGIN_VARIABLE, type Login } from './logins.js';

const LONGEST_BODY = 64 * 1024;

/** The registry answered, and said no. */
export class RegistryError extends ShipError {
  constructor(
    failure: ShipError['failure'],
    readonly status: number,
    /** How long it asked to be left alone. */
    readonly waitMs = 0,
  ) {
    super(failure);
  }
}

/** `action` completes "refused to", as in "read shop/api:1". */
export async function refusal(host: string, action: string, response: HttpResponse): Promise<RegistryError> {
  const { status } = response;
  const message = `${host} refused to ${action} (${await explanation(response)})`;
  const fail = (reason: string, remedy: string) =>
    new RegistryError({ reason, message, remedy }, status, askedWaitMs(response));
  if (status === 429) return fail('RateLimited', 'Log in, or wait and run again.');
  if (status >= 500) return fail('RegistryRefused', 'The fault is in the registry: run again when it has recovered.');
  return fail(
    'RegistryRefused',
    'Check that the repository exists, and the limits and rules that the registry sets for it.',
  );
}

/** `trouble` is why a credential helper gave no login. */
type Asker = { login?: Login; trouble?: string };

export function denial(host: string, action: string, { login, trouble }: Asker, status: number, why: string) {
  const who = login ? `with the login from ${login.origin}` : 'without a login';
  const message = `${host} refused to ${action} ${who} (${why})${trouble ? `. ${trouble}` : ''}`;
  const usual = login
    ? `Check that the repository exists and that the account has rights to it, or renew the login${login.origin === LOGIN_VARIABLE ? ' in that variable.' : `: docker login ${host}`}`
    : `Check the repository's name, and log in: docker login ${host}`;
  const remedy = trouble ? 'Fix what the credential helper says, then run again.' : usual;
  return new RegistryError({ reason: 'RegistryDenied', message, remedy }, status);
}

/** The status and the registry's own words. A body in any other form may be a proxy's whole page, and is left out. */
export async function explanation(response: HttpResponse): Promise<string> {
  const errors = jsonObject(await response.text(LONGEST_BODY).catch(() => ''))?.errors;
  const first: unknown = Array.isArray(errors) ? errors[0] : undefined;
  const words = isRecord(first) ? [first.code, first.message].filter(Boolean).join(': ') : '';
  return `${response.status} ${redact(words)
    .replace(/\p{Cc}+/gu, ' ')
    .slice(0, 300)}`.trim();
}
