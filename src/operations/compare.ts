import { isDirect } from '../config/project.js';
import type { CommitSummary } from '../git/repositories.js';
import { type Image, referenceOf } from '../image/image.js';
import { type PackageChange, packageChanges, readPackages } from '../image/sbom/changes.js';
import { numberedHistory } from '../release/history.js';
import { RECENT, releaseNameOf } from '../release/order.js';
import { wentThrough } from '../release/record.js';
import { failureOf } from '../system/errors.js';
import { short } from '../system/quantities.js';
import type { ReadContext } from '../tasks/context.js';
import { branchOf } from '../tasks/delivery.js';

/** A release that was made, or is about to be. `source` is absent where there is none. */
export type Version = { source?: string; images: Image[] };

/** What going from one release to another brings. */
export type Comparison = {
  /** Newest first. `remove`: only the first of the two has it. */
  commits: (CommitSummary & { action: 'add' | 'remove' })[];
  images: { name: string; from?: string; to?: string }[];
  packages: (PackageChange & { image: string })[];
  /** What could not be compared, and why. */
  unchecked: string[];
};

// It informs, and must not hold up what it informs of.
const TIMEOUT_MS = 15_000;

export async function compare(from: Version, to: Version, context: ReadContext): Promise<Comparison> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const call = { signal: AbortSignal.any([context.signal, timeout]) };
  const unchecked: string[] = [];
  const unknown = (what: string, why: string) => {
    unchecked.push(`${what}: ${why}`);
    return [];
  };
  const whyOf = (error: unknown) => (timeout.aborted ? 'no answer in time' : failureOf(error).message);

  async function commits(older: string, newer: string): Promise<Comparison['commits']> {
    const source = await context.source();
    const [added, removed] = [
      await source.commitsBetween(older, newer, call),
      await source.commitsBetween(newer, older, call),
    ];
    if (!added || !removed)
      return unknown('Commits', `this clone cannot fetch the history of ${short(older)} and ${short(newer)}`);
    return [
      ...added.map((commit) => ({ action: 'add' as const, ...commit })),
      ...removed.map((commit) => ({ action: 'remove' as const, ...commit })),
    ];
  }

  async function packages({ name, old, next }: (typeof pairs)[number]): Promise<Comparison['packages']> {
    if (!old || !next || old.digest === next.digest || !context.project.sbom) return [];
    const what = `Packages of ${name}`;
    if (!next.digest) return unknown(what, 'the image is not built yet');
    try {
      const [before, after] = await Promise.all(
        [old, next].map((image) => readPackages(context.registries, image, call)),
      );
      if (!before || !after)
        return unknown(what, `${referenceOf({ ...(before ? next : old), digest: undefined })} has no SBOM`);
      return packageChanges(before, after).map((change) => ({ image: name, ...change }));
    } catch (error) {
      return unknown(what, whyOf(error));
    }
  }

  const names = new Set([...from.images, ...to.images].map(({ name }) => name));
  const pairs = [...names].map((name) => {
    const [old, next] = [from, to].map(({ images }) => images.find((image) => image.name === name));
    return { name, old, next };
  });
  const [listed, changed] = await Promise.all([
    from.source && to.source ? commits(from.source, to.source).catch((error) => unknown('Commits', whyOf(error))) : [],
    Promise.all(pairs.map(packages)),
  ]);
  const images = pairs
    .map(({ name, old, next }) => ({ name, from: old && referenceOf(old), to: next && referenceOf(next) }))
    .filter((image) => image.from !== image.to);
  return { commits: listed, images, packages: changed.flat(), unchecked };
}

/** The newest release that went through before `own`, which is known by its number or by ship's commit. */
export async function runningRelease(
  context: ReadContext,
  own: { release?: number; commit?: string } = {},
): Promise<Version | undefined> {
  const { environment } = context.project;
  if (isDirect(environment))
    return (await context.past()).record.history.findLast(
      (one) => wentThrough(one) && one.number < (own.release ?? Infinity),
    );
  const commits = await numberedHistory(await branchOf(context), releaseNameOf(environment), RECENT, context);
  const index = commits.findIndex(({ sha }) => sha === own.commit);
  return commits.slice(0, index < 0 ? undefined : index).findLast(({ reverted }) => !reverted);
}
