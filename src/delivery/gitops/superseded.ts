import { Superseded } from '../../release/order.js';
import { short } from '../../system/sha.js';
import { releasesOf } from './renders.js';
import type { InGit } from './target.js';

/** The service's newest release, where that was committed after `sha`. */
export async function laterRelease(sha: string, inGit: InGit, evenReverted = false) {
  const newest = (await releasesOf(inGit)).find(({ reverted }) => evenReverted || !reverted);
  if (!newest || newest.sha === sha) return undefined;
  return (await inGit.branch.contains(sha, newest.sha, inGit)) ? undefined : newest;
}

/**
 * Throws `Superseded` where a later release of the same service was committed after `sha`. A failure may be that
 * one's doing even if it has been reverted since, so then `evenReverted` is set.
 */
export async function checkNotSuperseded(
  { sha, source }: { sha: string; source: string },
  inGit: InGit,
  evenReverted = false,
): Promise<void> {
  const newest = await laterRelease(sha, inGit, evenReverted);
  if (!newest) return;
  throw new Superseded(
    `the release of ${short(newest.source)} has overtaken that of ${short(source)}, and its own run follows it`,
  );
}
