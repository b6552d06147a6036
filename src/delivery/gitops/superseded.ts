import { checkOrder, Superseded } from '../../release/order.js';
import { short } from '../../system/sha.js';
import type { ReadContext } from '../../tasks/run-context.js';
import { branchOf, releasesOf } from './renders.js';

/** The service's newest release, where that was committed after `sha`. */
export async function laterRelease(sha: string, context: ReadContext, evenReverted = false) {
  const newest = (await releasesOf(context)).find(({ reverted }) => evenReverted || !reverted);
  if (!newest || newest.sha === sha) return undefined;
  return (await (await branchOf(context)).contains(sha, newest.sha, context)) ? undefined : newest;
}

/**
 * Throws `Superseded` where a later release of the same service was committed after `sha`. A failure may be that
 * one's doing even if it has been reverted since, so then `evenReverted` is set.
 */
export async function checkNotSuperseded(
  { sha, source }: { sha: string; source: string },
  context: ReadContext,
  evenReverted = false,
): Promise<void> {
  const newest = await laterRelease(sha, context, evenReverted);
  if (!newest) return;
  throw new Superseded(
    `the release of ${short(newest.source)} has overtaken that of ${short(source)}, and its own run follows it`,
  );
}

/** Keeps `source` from replacing a newer release that Git holds, even one that the checkout already has. */
export async function checkOrderInGit(source: string, context: ReadContext): Promise<void> {
  const last = (await context.branch()) && (await releasesOf(context)).find(({ reverted }) => !reverted);
  if (last) await checkOrder(source, [last.source], context);
}
