import { isDeepStrictEqual } from 'node:util';
import { type KubeObject, keyOf, refOf } from '../../kubernetes/objects/object.js';
import { podTemplateOf } from '../../kubernetes/objects/pods.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { checksumOf } from '../../manifests/checksum.js';
import { bumpInput } from '../../manifests/input.js';
import type { Manifest } from '../../manifests/manifest.js';
import { render } from '../../manifests/render.js';
import { recentReleases, releaseNameOf, Superseded } from '../../release/order.js';
import { ShipError } from '../../system/errors.js';
import { once } from '../../system/once.js';
import { short } from '../../system/quantities.js';
import type { Change } from '../change.js';
import type { InGit } from './target.js';

export const releasesOf = ({ branch, project, signal }: Omit<InGit, 'namespace'>) =>
  recentReleases(branch, releaseNameOf(project.environment), { signal });

/** The environment's objects as the files of a commit have them, or without one, those of the branch's tip. */
export async function renderAt(
  sha: string | undefined,
  { project, branch, namespace, rendering, signal }: InGit,
): Promise<Manifest[]> {
  const { dir } = await (sha ? branch.checkoutAt(sha, { signal }) : branch.checkout({ signal }));
  // The bump has given the warnings.
  const input = bumpInput(project, [], { signal, warn() {} });
  const manifests = await render({
    ...input,
    dir,
    namespace,
    release: rendering?.release ?? input.release,
    controllerValues: rendering?.values,
  });
  return rendering?.transform?.(manifests, { signal }) ?? manifests;
}

/** Undefined for a past commit that does not render: the manifests may have been elsewhere then, or broken. */
export function renderPast(sha: string, inGit: InGit): Promise<Manifest[] | undefined> {
  return renderAt(sha, inGit).catch((error: unknown) =>
    error instanceof ShipError && !inGit.signal?.aborted ? undefined : Promise.reject(error),
  );
}

export function changesBetween(older: readonly Manifest[], newer: readonly Manifest[]): Change[] {
  const left = new Map(older.map(({ object }) => [keyOf(object), object]));
  const changes = newer.flatMap(({ object }): Change[] => {
    const before = left.get(keyOf(object));
    left.delete(keyOf(object));
    if (sameContent(before, object)) return [];
    return [{ ...refOf(object), action: before ? 'update' : 'create', object, before, after: object }];
  });
  return [...changes, ...[...left.values()].map((before): Change => ({ ...refOf(before), action: 'delete', before }))];
}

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

const byKey = (manifests: Manifest[]) => new Map(manifests.map(({ object }) => [keyOf(object), object]));

/**
 * Whether a workload gets its first checksum now, told from Git. The cluster could not tell: a controller may have
 * applied a new ConfigMap already, while the pods still run on the old.
 */
export function firstChecksumInGit(given: InGit, appliedCommit?: () => Promise<string | undefined>) {
  // The bump asks about the objects as Git has them.
  const inGit = { ...given, rendering: { ...given.rendering, transform: undefined } };
  const unbumped = once(async () => byKey(await renderAt(undefined, inGit)));
  const released = once(async () => {
    const sha = (await releasesOf(inGit)).find(({ reverted }) => !reverted)?.sha ?? (await appliedCommit?.());
    const manifests = sha && (await renderPast(sha, inGit));
    return manifests ? byKey(manifests) : undefined;
  });

  return async (workload: KubeObject, uses: KubeObject[]): Promise<boolean> => {
    const written = (await unbumped()).get(keyOf(workload));
    if (!written || !isDeepStrictEqual(podTemplateOf(written), podTemplateOf(workload))) return true;
    const before = await released();
    const checksum = (objects: KubeObject[]) => checksumOf(objects.map((object) => ({ object })));
    return before !== undefined && checksum(uses) !== checksum(uses.flatMap((used) => before.get(keyOf(used)) ?? []));
  };
}
