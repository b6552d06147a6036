import type { Restarted } from '../operations/restart/restart.js';
import type { Outcome } from '../operations/result.js';
import { UsageError } from '../system/errors.js';

/** `error` is what the failure came from. */
export function exitCodeOf(outcome: Outcome | Restarted['outcome'], error: unknown): number {
  if (outcome === 'failed') return error instanceof UsageError ? 2 : 1;
  return outcome === 'undone' ? 3 : outcome === 'stuck' ? 4 : 0;
}
