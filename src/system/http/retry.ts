import type { Call } from '../logger.js';
import { backoffMs, retry } from '../retry.js';
import { isTransient } from './network-error.js';
import type { HttpResponse } from './request.js';

const LONGEST_ASKED_MS = 60_000;
const THROTTLED_MS = 2000;

/** What a `Retry-After` header asks for, in seconds or as a date; at most a minute. */
export function retryAfterMs(header: string | undefined, now = Date.now()): number {
  const ms = /^\d+$/.test(header ?? '') ? Number(header) * 1000 : Date.parse(header ?? '') - now;
  return ms > 0 ? Math.min(ms, LONGEST_ASKED_MS) : 0;
}

/** How long an answer asks a client to stay away. A rate limit that names no time outlasts the usual backoff. */
export function askedWaitMs({ status, headers }: Pick<HttpResponse, 'status' | 'headers'>): number {
  const header = headers['retry-after'];
  return header === undefined && status === 429 ? THROTTLED_MS : retryAfterMs(header);
}

export function isTransientStatus(status: number): boolean {
  return [408, 429, 500, 502, 503, 504].includes(status);
}

/**
 * Repeats `send` after a transient network error or status. The last attempt's answer or error is the result.
 * With `whole`, a body of up to that many bytes is read too, and one that is cut short is asked for again.
 */
export function withRetries(
  send: () => Promise<HttpResponse>,
  { signal, attempts = 5, whole }: Call & { attempts?: number; whole?: number } = {},
): Promise<HttpResponse> {
  const attempt = async (number: number) => {
    const response = await send();
    if (number < attempts && isTransientStatus(response.status)) {
      response.discard();
      throw askedWaitMs(response);
    }
    if (!whole) return response;
    const bytes = await response.buffer(whole);
    return { ...response, buffer: async () => bytes, text: async () => bytes.toString() };
  };
  return retry(attempt, {
    signal,
    attempts,
    when: (error) => typeof error === 'number' || isTransient(error),
    waitMs: (failures, error) => (typeof error === 'number' ? error : 0) + backoffMs(failures),
  });
}
