import { UsageError } from '../failure/error.js';
import type { Outcome } from '../report/result.js';
import type { Restarted } from '../status/restart.js';

/** `error` is what the failure came from. */
export function exitCodeOf(outcome: Outcome | Restarted['outcome'], error: unknown): number {
  if (outcome === 'failed') return error instanceof UsageError ? 2 : 1;
  return outcome === 'undone' ? 3 : outcome === 'stuck' ? 4 : 0;
}
