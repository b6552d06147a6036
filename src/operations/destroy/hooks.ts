import { hooksOn } from '../../delivery/apply/hook-changes.js';
import { applyInWaves } from '../../delivery/apply/waves.js';
import { refOfChange } from '../../delivery/change.js';
import { LiveObjects } from '../../delivery/live.js';
import { deleteObjects, whyKept } from '../../delivery/prune.js';
import type { Target } from '../../delivery/target.js';
import type { Cluster } from '../../kubernetes/cluster.js';
import { dueOn, hookOf, inPhase, type SyncPhase } from '../../kubernetes/objects/hooks.js';
import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import { belongsTo, isNeverDeleted } from '../../kubernetes/objects/ownership-labels.js';
import { isSecret, redactSecretValues } from '../../manifests/secrets.js';
import { currentRevision, type ReleaseRecord } from '../../release/record.js';
import { readRecordSecrets } from '../../release/record-secrets.js';
import { failureOf, ShipError } from '../../system/errors.js';

export type DeleteHooks = Record<'pre' | 'post', KubeObject[]>;

export const NO_HOOKS: DeleteHooks = { pre: [], post: [] };

const dueIn = (phase: SyncPhase, object: KubeObject) => inPhase(dueOn(hookOf(object), 'delete'), phase);

/** Those of the current release. */
export async function findDeleteHooks(record: ReleaseRecord, { cluster, release }: Target): Promise<DeleteHooks> {
  const { manifests } = currentRevision(record) ?? {};
  const items = record.inventory.filter(({ hook }) => hook);
  if (!manifests || items.length === 0) return NO_HOOKS;
  const objects = (await readRecordSecrets(cluster, release, manifests)) as KubeObject[];
  for (const object of objects.filter(isSecret)) redactSecretValues(object);
  // A destroy drops the fingerprints once it has run these. What they need may be gone since.
  const pre = items.some(({ ran }) => ran) ? objects.filter((object) => dueIn('pre', object)) : [];
  return { pre, post: objects.filter((object) => dueIn('post', object)) };
}

export const describeDeleteHooks = (hooks: DeleteHooks): string[] =>
  (['pre', 'post'] as const).flatMap((phase) =>
    hooks[phase].map((object) => `${nameOf(object)} (${dueIn(phase, object)?.events.join(', ')})`),
  );

/** Whatever their delete policy, hooks that succeed go too: nothing of a destroyed release stays. */
export async function runDeleteHooks(
  hooks: DeleteHooks,
  phase: 'pre' | 'post',
  target: Target<Cluster>,
): Promise<void> {
  const { cluster, release } = target;
  const changes = (await hooksOn('delete', hooks[phase], target)).map((change) => ({
    ...change,
    hook: dueIn(phase, change.object),
  }));
  await applyInWaves({ changes }, async () => {}, target).catch((error: unknown) => {
    if (!(error instanceof ShipError) || target.signal.aborted) throw error;
    const remedy = 'Fix the hook or its cause and run ship destroy again, or go without it: ship destroy --no-hooks';
    throw new ShipError({ ...failureOf(error), remedy }, { cause: error });
  });
  const live = await new LiveObjects(cluster, release.name).find(changes.map(refOfChange), target);
  const own = [...live.values()].filter((one) => belongsTo(one, release) && !isNeverDeleted(one) && !whyKept(one));
  await deleteObjects(cluster, own, target);
}
