import type { HttpCheck } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import { request } from '../../system/http/request.js';
import { formatDuration } from '../../system/quantities.js';
import { addSecret, redactLog } from '../../system/redact.js';

export type Answer = { status: number; body: string };

const LONGEST_BODY = 16 * 1024 * 1024;
const SHOWN_LINES = 10;
const SHOWN_WIDTH = 200;

export async function getUrl(address: string, signal: AbortSignal): Promise<Answer> {
  const url = new URL(address);
  const [user = '', password = ''] = [url.username, url.password].map(decode);
  const login = `${user}:${password}`;
  if (password) for (const secret of [password, login]) addSecret(secret);
  const authorization = user || password ? `Basic ${Buffer.from(login).toString('base64')}` : undefined;
  const response = await request(url, { signal, headers: { authorization } });
  return { status: response.status, body: await response.text(LONGEST_BODY) };
}

export type Limit = { timeoutMs: number; signal: AbortSignal };

export function inTime(get: (signal: AbortSignal) => Promise<Answer>, { timeoutMs, signal }: Limit): Promise<Answer> {
  const timeout = AbortSignal.timeout(timeoutMs);
  return get(timeoutMs ? AbortSignal.any([signal, timeout]) : signal).catch((error) => {
    if (!timeoutMs || !timeout.aborted) throw error;
    const message = `no answer within ${formatDuration(timeoutMs)}`;
    throw new ShipError({
      reason: 'Timeout',
      message,
      remedy: "Find what it waits for, or raise the check's timeout.",
    });
  });
}

/** Throws unless the answer is as the check expects. */
export function expectAnswer({ status, body }: Answer, check: HttpCheck): void {
  const fail = (reason: string, message: string) => {
    const lines = redactLog(body).trim().split(/\r?\n/, SHOWN_LINES).filter(Boolean);
    return new ShipError({ reason, message, logs: lines.map((line) => line.slice(0, SHOWN_WIDTH)) });
  };
  if (check.status === undefined ? status < 200 || status > 299 : status !== check.status)
    throw fail('UnexpectedStatus', `it answered ${status}, not ${check.status ?? '2xx'}`);
  if (check.contains !== undefined && !body.includes(check.contains))
    throw fail('UnexpectedBody', `its answer does not contain "${check.contains}"`);
}

/** A URL may hold a bare percent sign. */
function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
