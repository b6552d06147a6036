import type { Cluster } from '../cluster/cluster.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../objects/object.js';
import type { Call } from '../process/call.js';
import type { Change, InventoryItem } from './change.js';
import type { ReadContext } from './context.js';
import { belongsTo, isNeverDeleted, type ReleaseId } from './marks.js';
import { inPhases } from './phases.js';

/** What an earlier run of this release applied, the release no longer has, and no one has taken over. */
export async function findObsolete(
  inventory: readonly InventoryItem[],
  objects: readonly KubeObject[],
  release: ReleaseId,
  context: ReadContext,
): Promise<Change[]> {
  const kept = new Set(objects.map(keyOf));
  const left = inventory.filter((item) => !item.step && !kept.has(keyOf(item)) && !isNeverDeleted(item));
  return (await stillOurs(left, release, context)).map((before) => ({ ...refOf(before), action: 'delete', before }));
}

export async function stillOurs(
  refs: readonly ObjectRef[],
  release: ReleaseId,
  context: ReadContext,
): Promise<KubeObject[]> {
  const cluster = await context.cluster();
  const served = await Promise.all(refs.map((ref) => cluster.resource(ref, context)));
  const live = await (await context.live()).find(
    refs.filter((_ref, index) => served[index]),
    context,
  );
  return [...live.values()].filter((object) => belongsTo(object, release) && !object.metadata.deletionTimestamp);
}

/** Deletes these very objects, not namesakes made since: webhooks first, configuration last. */
export async function deleteObjects(cluster: Cluster, objects: readonly KubeObject[], call: Call): Promise<void> {
  for (const phase of inPhases(objects).reverse()) {
    await Promise.all(
      phase.map((object) => cluster.delete(refOf(object), { signal: call.signal, uid: object.metadata.uid })),
    );
  }
}
