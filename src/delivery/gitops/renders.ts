import { keyOf, refOf } from '../../kubernetes/objects/object.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { bumpInput } from '../../manifests/input.js';
import type { Manifest } from '../../manifests/manifest.js';
import { render } from '../../manifests/render.js';
import { recentReleases, releaseNameOf } from '../../release/order.js';
import { ShipError } from '../../system/errors.js';
import type { Change } from '../change.js';
import type { InGit } from './target.js';

export const releasesOf = ({ branch, project, signal }: Omit<InGit, 'namespace'>) =>
  recentReleases(branch, releaseNameOf(project.environment), { signal });

/** The environment's objects as the files of a commit have them, or without one, those of the branch's tip. */
export async function renderAt(
  sha: string | undefined,
  { project, branch, namespace, helmRelease, signal }: InGit,
): Promise<Manifest[]> {
  const { dir } = await (sha ? branch.checkoutAt(sha, { signal }) : branch.checkout({ signal }));
  // The bump has given the warnings.
  const input = bumpInput(project, [], { signal, warn() {} });
  return render({ ...input, dir, namespace, release: helmRelease ?? input.release });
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
