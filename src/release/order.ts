import type { Environment } from '../config/project.js';
import type { ManifestBranchReader, ReleaseName, SourceRepository } from '../git/repositories.js';
import { Halt, ShipError } from '../system/errors.js';
import type { Call, Logger } from '../system/logger.js';
import { short } from '../system/quantities.js';

export class Superseded extends Halt {}

type Ordering = Pick<Logger, 'warn'> & { source: SourceRepository; name: ReleaseName };

/** An older commit never replaces a newer one, and a bad release does not loop. */
export async function checkOrder(
  commit: string,
  deployed: readonly (string | undefined)[],
  { source, name, warn }: Ordering,
): Promise<void> {
  for (const other of new Set(deployed)) {
    if (!other || other === commit) continue;
    const newer = await source.descends(other, commit);
    if (newer)
      throw new Superseded(
        `${short(other)} is already deployed, and is newer than ${short(commit)}; --retry deploys this one anyway`,
      );
    if (newer === undefined)
      warn(`cannot tell whether ${short(other)}, which is deployed, is newer than ${short(commit)}`);
  }
  const head = await source.ownHead(name);
  if (head?.release !== name.release || head.environment !== name.environment) return;
  if (head.rollback || (head.reverts && head.reverts.cause !== 'interrupted'))
    throw alreadyUndone(`HEAD is ship's own undo of ${short(commit)}, so this run would deploy that again`);
}

/** The same against the newest release that Git holds, even one that the checkout already has. */
export async function checkOrderInGit(
  commit: string,
  branch: ManifestBranchReader,
  ordering: Ordering & Call,
): Promise<void> {
  const last = (await recentReleases(branch, ordering.name, ordering)).find(({ reverted }) => !reverted);
  if (last) await checkOrder(commit, [last.source], ordering);
}

// Enough to reach past a streak of releases that were reverted.
export const RECENT = 20;

/** Ship's commits of this release, newest first, as of now. */
export const recentReleases = (branch: ManifestBranchReader, name: ReleaseName, { signal }: Call) =>
  branch.history(name, RECENT, { signal });

/** Each cluster has a history of its own. */
export const releaseNameOf = ({
  release,
  name,
  cluster,
}: Pick<Environment, 'release' | 'name' | 'cluster'>): ReleaseName => ({
  release,
  environment: cluster ? `${name}/${cluster}` : name,
});

export const alreadyUndone = (message: string) =>
  new ShipError({ reason: 'AlreadyUndone', message, remedy: 'Commit a fix, or run again with --retry.' });
