/** What one attempt at a request came to. */
export type FailedAttempt = { code: string } | { status: number; message: string };

type Attempts = {
  failures: number;
  /** Since the first failed attempt was sent. */
  elapsedMs: number;
  /** Whether this server has answered any request of this run. */
  answered: boolean;
  /** Since an attempt last found the server down. */
  sinceDownMs: number;
  /** For what the run can do without, or what a broken part of the cluster may refuse for ever. */
  optional?: boolean;
};

const OUTAGE_MS = 90_000;
const INTERNAL_MS = 15_000;
const STARTING_MS = 10_000;
const BRIEF_MS = 2000;

// The server gives these the status and reason of its own passing problems. Only the text tells them apart.
export const WEBHOOK_DOWN = /failed calling webhook "([^"]+)"/;
export const WEBHOOK_DENIED = /admission webhook "([^"]+)" denied the request/;
export const MISSHAPEN =
  /failed to create typed (patch|live) object|failed to create manager for existing fields|unable to convert unstructured object/;
export const TOO_LARGE = /request is too large|larger than max/;
const AHEAD_OF_SERVER = /Too large resource version/;
// Admission lost a race to charge the write to a quota, or the quota is not counted yet. Nothing was written.
const QUOTA_BUSY = /^Operation cannot be fulfilled on (cluster)?resourcequotas[ .]|status unknown for quota: /;

export function worthRetrying(failure: FailedAttempt, attempts: Attempts): boolean {
  const { failures, elapsedMs, answered, sinceDownMs, optional } = attempts;
  if ('code' in failure) return answered ? elapsedMs < OUTAGE_MS : failures < 4 && elapsedMs < BRIEF_MS;
  const { status, message } = failure;
  if ((status === 409 || status === 403) && QUOTA_BUSY.test(message)) return elapsedMs < INTERNAL_MS;
  // A server that has just started refuses everyone until it has read the roles.
  if (status === 401 || status === 403) return sinceDownMs < STARTING_MS;
  if (status === 429 || status === 408) return elapsedMs < OUTAGE_MS;
  if (status < 500 || status === 501) return false;
  if ([WEBHOOK_DENIED, MISSHAPEN, TOO_LARGE, AHEAD_OF_SERVER].some((lasting) => lasting.test(message))) return false;
  // An outage does not use up the retries for the errors that follow it.
  const upMs = Math.min(elapsedMs, sinceDownMs);
  if (WEBHOOK_DOWN.test(message)) return upMs < BRIEF_MS;
  if (optional || !answered) return failures < 5 && elapsedMs < INTERNAL_MS;
  return upMs < (status === 500 ? INTERNAL_MS : OUTAGE_MS);
}
