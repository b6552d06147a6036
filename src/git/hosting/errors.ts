import type { IncomingHttpHeaders } from 'node:http';
import { jsonObject } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import { isTransientStatus } from '../../system/http/retry.js';
import { redact } from '../../system/redact.js';
import type { HostAddress } from './host.js';
import { TITLES } from './servers.js';

export type Answer = { status: number; headers: IncomingHttpHeaders; text: string };

/** A Git server's refusal. `status` is absent where nothing was sent. */
export class HostError extends ShipError {
  constructor(
    failure: ShipError['failure'],
    readonly status?: number,
  ) {
    super(failure);
  }
}

/** There is no token, or it may not do this: as on a pull request from a fork. */
export class HostDenied extends HostError {}

const UNSTATED_WAIT_MS = 60_000;
const LONGEST_DETAIL = 300;
const ALLOW_ACTIONS =
  'Turn on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General, or set GH_TOKEN to the token of an app or a user.';
export const PERMISSIONS = {
  github: 'write access to pull requests (`pull-requests: write`)',
  gitlab: "the scope `api` and the Developer role; a job's CI_JOB_TOKEN cannot write",
  gitea: 'the scopes write:repository, write:issue and read:user',
};

/** How long a rate limit asks to wait. Undefined for any other answer. */
export function rateLimitMs({ status, headers, text }: Answer, now = Date.now()): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const header = (name: string) => headers[`x-${name}`] ?? headers[name];
  // The server's own clock, which this machine's may be far from.
  const serverNow = Date.parse(headers.date ?? '') || now;
  const after = headers['retry-after'];
  if (after) return Math.max(0, /^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - serverNow || 0);
  if (header('ratelimit-remaining') === '0')
    return Math.max(0, Number(header('ratelimit-reset')) * 1000 - serverNow || 0);
  // GitHub marks a secondary limit by its message alone.
  return status === 429 || /secondary rate limit/i.test(text) ? UNSTATED_WAIT_MS : undefined;
}

export function refusal({ kind, api, repository }: HostAddress, doing: string, answer: Answer): HostError {
  const { status } = answer;
  const host = `${TITLES[kind]} at ${new URL(api).host}`;
  const said = `${status}${detailOf(answer.text)}`;
  const waitMs = rateLimitMs(answer);
  const fail = (reason: string, message: string, remedy: string, Kind = HostError) =>
    new Kind({ reason, message, remedy }, status);
  if (waitMs !== undefined)
    return fail(
      'RateLimited',
      `${host} is limiting this token's requests, so ship could not ${doing}`,
      `Run again in ${Math.max(1, Math.ceil(waitMs / 60_000))} min.`,
    );
  const cannot = `${host} did not let ship ${doing} in ${repository} (${said})`;
  if (status === 401) return fail('HostDenied', cannot, 'The token is wrong or has expired: replace it.', HostDenied);
  // No permission of the token's lifts this, and only the message tells it apart.
  if (status === 403 && /not permitted to create or approve/.test(answer.text))
    return fail('HostDenied', cannot, ALLOW_ACTIONS, HostDenied);
  // A private repository is "not found" for a token that may not see it.
  if (status === 403 || status === 404)
    return fail(
      'HostDenied',
      cannot,
      `Check the repository's name, and that the token has ${PERMISSIONS[kind]}.`,
      HostDenied,
    );
  if (isTransientStatus(status)) return fail('ForgeUnavailable', cannot, 'Run again once the Git server is back.');
  if (status < 400)
    return fail('ForgeRefused', cannot, 'It points to another server: set git.api to the address of its API.');
  return fail('ForgeRefused', cannot, 'Fix what the message names, then run again.');
}

function detailOf(text: string): string {
  const words = (value: unknown): string[] => {
    if (typeof value === 'string') return [value];
    return Object.values(value ?? {}).flatMap(words);
  };
  // A proxy's page says no more than its status.
  const { message, error, error_description, errors } = jsonObject(text) ?? {};
  const details = Array.isArray(errors) ? errors.map((one) => one?.message ?? one) : [];
  const said = redact(words([message, error_description ?? error, details]).join('; '));
  return said && `: ${said.replace(/\s+/g, ' ').slice(0, LONGEST_DETAIL)}`;
}
