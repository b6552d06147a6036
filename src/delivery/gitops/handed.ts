import { ShipError } from '../../system/errors.js';
import type { Committed } from '../delivery.js';

export function commitToAwait({ commit, edits: { files, tip } }: Committed): AwaitedCommit {
  if (files.length > 0 && commit) return { sha: commit, isOwn: true };
  if (files.length === 0 && tip) return { sha: tip, isOwn: false };
  throw new ShipError({
    reason: 'NotCommitted',
    message: 'the branch does not hold this release, so no controller can apply it',
    remedy: 'Merge its pull request, or run the step commit first.',
  });
}

/** `sha` is the commit that was waited for. `isOwn`: this run made it, and so reverts it. */
export type AwaitedCommit = { sha: string; isOwn: boolean };
