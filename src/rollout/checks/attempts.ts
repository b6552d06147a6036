import type { Check } from '../../config/project.js';
import { ShipError, Unseen } from '../../system/errors.js';
import { count } from '../../system/quantities.js';
import { retry } from '../../system/retry.js';

const RETRY_MS = 1000;

export function describeCheck(check: Check): string {
  if ('run' in check) return `run ${check.written ?? check.run.join(' ')}`;
  if ('logs' in check) return check.logs.match === undefined ? 'logs' : `logs matching ${check.logs.match}`;
  if ('prometheus' in check) return `prometheus ${check.prometheus.query.trim().replace(/\s+/g, ' ')}`;
  const { http } = check;
  if ('service' in http)
    return `GET Service/${http.service}${http.port === undefined ? '' : `:${http.port}`}${http.path}`;
  // A login or a query may hold a token.
  const { origin, pathname } = new URL(http.url);
  return `GET ${origin}${pathname}`;
}

/** Repeats `attempt` as often as the check allows. The last failure is the check's. */
export async function withAttempts(
  check: Check,
  attempt: () => Promise<unknown>,
  { signal, progress }: { signal: AbortSignal; progress(text: string): void },
): Promise<void> {
  const name = describeCheck(check);
  const attempts = check.retries + 1;
  const when = (error: unknown) => error instanceof ShipError && !signal.aborted;
  const told = (tries: number) => {
    progress(tries === 1 ? name : `${name} (attempt ${tries} of ${attempts})`);
    return attempt();
  };
  await retry(told, { attempts, when, signal, waitMs: () => RETRY_MS }).catch((error: unknown) => {
    signal.throwIfAborted();
    if (!(error instanceof ShipError)) throw error;
    const { message, remedy = 'Fix the release, or the check under verify in ship.yaml.' } = error.failure;
    if (error instanceof Unseen)
      throw new Unseen({ ...error.failure, message: `The check "${name}" could not be made: ${message}` });
    const failed = `The check "${name}" failed${attempts > 1 ? ` in ${count(attempts, 'attempt')}` : ''}`;
    throw new ShipError({ ...error.failure, message: `${failed}: ${message}`, remedy }, { cause: error });
  });
}
