import type { Check } from '../../config/project.js';
import { pause } from '../../system/abort.js';
import { ShipError } from '../../system/errors.js';
import { count } from '../../system/quantities.js';

const RETRY_MS = 1000;

export function describeCheck(check: Check): string {
  if ('run' in check) return `run ${check.run.join(' ')}`;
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
  for (let tries = 1; ; tries++) {
    progress(tries === 1 ? name : `${name} (attempt ${tries} of ${check.retries + 1})`);
    try {
      await attempt();
      return;
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof ShipError)) throw error;
      if (tries > check.retries) {
        const { message, remedy = 'Fix the release, or the check under verify in ship.yaml.' } = error.failure;
        const failed = `The check "${name}" failed${tries > 1 ? ` in ${count(tries, 'attempt')}` : ''}`;
        throw new ShipError({ ...error.failure, message: `${failed}: ${message}`, remedy }, { cause: error });
      }
    }
    await pause(RETRY_MS, signal);
  }
}
