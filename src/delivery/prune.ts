import { ownFields } from '../kubernetes/apply/ownership.js';
import { type Cluster, hasStatus } from '../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, type ObjectRef, refOf } from '../kubernetes/objects/object.js';
import {
  belongsTo,
  belongsToHelm,
  HELM_MARKS,
  HOME_ANNOTATION,
  isNeverDeleted,
  isShared,
  RELEASE_LABEL,
} from '../kubernetes/objects/ownership-labels.js';
import type { InventoryItem } from '../release/record.js';
import { valueAt } from '../system/data.js';
import type { Call } from '../system/logger.js';
import { type Change, refOfChange, shown } from './change.js';
import { findUsers, stillUsed } from './in-use.js';
import { LiveObjects } from './live.js';
import { inDeletionOrder } from './phases.js';
import type { DiffTarget, Target } from './target.js';

const KEEP_MARKS = [
  ['helm.sh/resource-policy', 'keep'],
  ['argocd.argoproj.io/sync-options', 'Prune=false'],
  ['kustomize.toolkit.fluxcd.io/prune', 'disabled'],
] as const;

/** What an earlier run of this release applied, and the release no longer has. */
export function leftBehind(inventory: readonly InventoryItem[], objects: readonly KubeObject[]): InventoryItem[] {
  const kept = new Set(objects.map(keyOf));
  return inventory.filter((item) => !item.step && !kept.has(keyOf(item)) && !isShared(item));
}

/** Why an object with this release's marks is not for ship to delete. */
export function whyKept(live: KubeObject): string | undefined {
  const { labels, annotations, ownerReferences } = live.metadata;
  const mark = KEEP_MARKS.find(([key, value]) => (annotations?.[key] ?? labels?.[key])?.includes(value));
  if (mark) return `it is marked ${mark.join(': ')}`;
  // As when an ExternalSecret has taken over the Secret that it replaces in the manifests.
  const controller = ownerReferences?.find(({ controller }) => controller);
  const isOurReference = valueAt(ownFields(live), ['f:metadata', 'f:ownerReferences']);
  return controller && !isOurReference ? `${nameOf(controller)} controls it now` : undefined;
}

/** Those of `left` that are to be pruned, and those that cannot be read. Warns of those that stay. */
export async function findObsolete(
  left: readonly ObjectRef[],
  { live: objects, release, signal, warn }: Pick<DiffTarget, 'live' | 'release' | 'signal' | 'warn'>,
): Promise<{ deletions: Change[]; unreadable: ObjectRef[] }> {
  const seen = await objects.look(left, { signal });
  const deletions: Change[] = [];
  for (const live of seen.values()) {
    if (typeof live !== 'object' || !belongsTo(live, release) || live.metadata.deletionTimestamp) continue;
    const reason = isNeverDeleted(live) ? 'pruning never deletes this kind' : whyKept(live);
    if (reason) warn(`${nameOf(live)} has left the release, and stays: ${reason}`);
    else deletions.push({ ...refOf(live), action: 'delete', before: shown(live) });
  }
  return { deletions, unreadable: left.filter((ref) => seen.get(keyOf(ref)) === 'unreadable' && !isNeverDeleted(ref)) };
}

/** Deletes these very objects, not namesakes made since: webhooks first, configuration last. */
export async function deleteObjects(cluster: Cluster, objects: readonly KubeObject[], call: Call): Promise<void> {
  for (const phase of inDeletionOrder(objects)) {
    await Promise.all(
      phase.map((object) =>
        cluster
          .delete(refOf(object), { signal: call.signal, uid: object.metadata.uid })
          .catch((error: unknown) => hasStatus(error, 409) || Promise.reject(error)),
      ),
    );
  }
}

/** Deletes those of `obsolete` that are still the release's and that nothing uses, by a fresh look. Gives those in use. */
export async function pruneObjects(obsolete: readonly ObjectRef[], target: Target<Cluster>): Promise<ObjectRef[]> {
  const { cluster, release, warn } = target;
  const [{ deletions }, users] = await Promise.all([
    findObsolete(obsolete, { ...target, live: new LiveObjects(cluster, release.name) }),
    findUsers(obsolete, obsolete, target),
  ]);
  const used = deletions.filter((ref) => users.has(keyOf(ref)));
  for (const ref of used) warn(stillUsed(ref, users.get(keyOf(ref)) ?? ''));
  await deleteObjects(
    cluster,
    deletions.flatMap((one) => (used.includes(one) ? [] : (one.before ?? []))),
    target,
  );
  return used.map(refOfChange);
}

/** Takes the release's marks off objects that have gone to another, and still have them beside the other's. */
export async function disown(refs: readonly ObjectRef[], target: Target<Cluster>): Promise<void> {
  const { cluster, release } = target;
  for (const live of (await new LiveObjects(cluster, release.name).find(refs, target)).values()) {
    const { labels = {}, annotations = {} } = live.metadata;
    if (!labels[RELEASE_LABEL] || !annotations[HELM_MARKS[0]]) continue;
    const metadata = belongsTo(live, release)
      ? { labels: { [RELEASE_LABEL]: null }, annotations: { [HOME_ANNOTATION]: null } }
      : belongsToHelm(live, release) && { annotations: Object.fromEntries(HELM_MARKS.map((name) => [name, null])) };
    if (metadata) await cluster.patch(refOf(live), { metadata }, target);
  }
}
