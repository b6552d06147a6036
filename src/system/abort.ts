import { setMaxListeners } from 'node:events';
import { ShipError, Unanswered } from './errors.js';
import type { Logger } from './logger.js';
import { formatDuration } from './quantities.js';

/** Calls `listener` when `signal` fires, until the returned function is called. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  // Many requests share one signal, and Node would print a warning at the eleventh.
  setMaxListeners(0, signal);
  signal.addEventListener('abort', listener);
  if (signal.aborted) listener();
  return () => signal.removeEventListener('abort', listener);
}

/** Stops waiting when `signal` fires. The work goes on, for the others who share it. */
export function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  return new Promise((resolve, reject) => {
    const forget = onAbort(signal, () => reject(signal?.reason));
    work.then(resolve, reject).finally(forget);
  });
}

/** Rejects with the signal's own reason. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const elapsed = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  await unlessAborted(elapsed, signal).finally(() => clearTimeout(timer));
}

/** Gives `work` a logger whose signal also fires after `timeoutMs`. */
export async function withTimeout<Value>(
  timeoutMs: number | undefined,
  logger: Logger,
  work: (logger: Logger) => Promise<Value>,
): Promise<Value> {
  if (timeoutMs === undefined) return work(logger);
  const timeout = new AbortController();
  const message = `did not end within ${formatDuration(timeoutMs)}`;
  const error = new ShipError({ reason: 'Timeout', message, remedy: 'Find what it waits for, or raise its timeout.' });
  const timer = setTimeout(() => timeout.abort(error), timeoutMs);
  try {
    return await work({ ...logger, signal: AbortSignal.any([logger.signal, timeout.signal]) });
  } catch (cause) {
    throw timeout.signal.aborted && !(cause instanceof Unanswered) ? error : cause;
  } finally {
    clearTimeout(timer);
  }
}
