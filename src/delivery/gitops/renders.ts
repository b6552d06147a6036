import type { ManifestBranchReader, PastCommit } from '../../git/repositories.js';
import { keyOf, refOf } from '../../kubernetes/objects/object.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { bumpInput } from '../../manifests/input.js';
import type { Manifest } from '../../manifests/manifest.js';
import { render } from '../../manifests/render.js';
import { ShipError } from '../../system/errors.js';
import type { ReadContext } from '../../tasks/run-context.js';
import type { Change } from '../change.js';

// Enough to reach past a streak of releases that were reverted.
const REMEMBERED = 20;

export async function branchOf({ branch }: ReadContext): Promise<ManifestBranchReader> {
  const found = await branch();
  if (found) return found;
  throw new ShipError({ reason: 'NoBranch', message: 'the environment does not commit', remedy: 'Give it `git`.' });
}

/** Ship's commits of this release, newest first, as of now. */
export async function releasesOf(context: ReadContext): Promise<PastCommit[]> {
  const { release, name: environment } = context.project.environment;
  return (await branchOf(context)).history({ release, environment }, REMEMBERED, context);
}

/** The environment's objects as the files of a commit have them, or without one, those of the branch's tip. */
export async function renderAt(sha: string | undefined, context: ReadContext, release?: string): Promise<Manifest[]> {
  const { project, signal } = context;
  const branch = await branchOf(context);
  const [{ dir }, namespace] = await Promise.all([
    sha ? branch.checkoutAt(sha, context) : branch.checkout(context),
    context.namespace(),
  ]);
  // The bump has given the warnings.
  const input = bumpInput(project, [], { signal, warn() {} });
  return render({ ...input, dir, namespace, release: release ?? input.release });
}

/** Undefined for a past commit that does not render: the manifests may have been elsewhere then, or broken. */
export function renderPast(sha: string, context: ReadContext, release?: string): Promise<Manifest[] | undefined> {
  return renderAt(sha, context, release).catch((error: unknown) =>
    error instanceof ShipError && !context.signal.aborted ? undefined : Promise.reject(error),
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
