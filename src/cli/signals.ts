import type { Failure } from '../system/errors.js';
import { ShipError } from '../system/errors.js';

// npm, npx and timeout pass on a signal that the whole process group has already had.
const ECHO_MS = 250;

/** The first signal stops the run, which then undoes itself. The second exits at once, and leaves the record to the next run. */
export function interruption(onFirst: (name: string) => void, onSecond: (failure: Failure) => number): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      if (!controller.signal.aborted) {
        firstAt = performance.now();
        onFirst(signal);
        controller.abort(
          new ShipError({
            reason: 'Interrupted',
            message: `stopped by ${signal}`,
            remedy: 'Run again when you are ready.',
          }),
        );
      } else if (performance.now() - firstAt > ECHO_MS && signal !== 'SIGHUP') {
        const remedy = 'Run ship again: it first rolls back whatever this run left.';
        process.exit(onSecond({ reason: 'Interrupted', message: `stopped at once by a second ${signal}`, remedy }));
      }
    });
  }
  return controller.signal;
}
