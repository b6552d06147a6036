import { pause } from './abort.js';
import type { Call } from './logger.js';

const FIRST_MS = 100;
const LONGEST_MS = 3000;

/** The wait after `failures` failures in a row. Jitter keeps parallel requests from coming back together. */
export function backoffMs(failures: number, random = Math.random()): number {
  return Math.min(LONGEST_MS, FIRST_MS * 2 ** (failures - 1)) * (0.5 + random / 2);
}

type Retrying = Call & {
  attempts?: number;
  /** Whether another attempt may succeed. */
  when(error: unknown, elapsedMs: number): boolean;
  waitMs?(failures: number, error: unknown): number;
};

/** Repeats `work` after a failure. The last attempt's error is the one that is thrown. */
export async function retry<Value>(work: (attempt: number) => Promise<Value>, retrying: Retrying): Promise<Value> {
  const { attempts = Infinity, when, waitMs = (failures) => backoffMs(failures), signal } = retrying;
  const start = performance.now();
  for (let attempt = 1; ; attempt++) {
    try {
      return await work(attempt);
    } catch (error) {
      if (attempt >= attempts || !when(error, performance.now() - start)) throw error;
      await pause(waitMs(attempt, error), signal);
    }
  }
}
