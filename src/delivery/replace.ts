import { isDeepStrictEqual } from 'node:util';
import type { ApiError, Cluster } from '../kubernetes/cluster.js';
import { hookOf } from '../kubernetes/objects/hooks.js';
import { type KubeObject, refOf, typeOf } from '../kubernetes/objects/object.js';
import { allowsReplacing, isNeverDeleted } from '../kubernetes/objects/ownership-labels.js';
import { until } from '../kubernetes/until.js';
import { isCustom } from '../rollout/kinds/index.js';
import { valueAt } from '../system/data.js';
import type { Call } from '../system/logger.js';

const IMMUTABLE =
  /immutable|updates to statefulset spec|may not change|cannot change roleRef|Forbidden: (pod )?updates/;

export const isImmutable = (refusal: ApiError | undefined) =>
  refusal?.status === 422 && IMMUTABLE.test(refusal.message);

const selectorOf = (object: KubeObject) => valueAt(object, ['spec', 'selector']);

/** A StatefulSet that keeps its selector takes its pods and claims over from the old one. */
const keepsPods = (wanted: KubeObject, live: KubeObject) =>
  typeOf(live) === 'StatefulSet.apps' && isDeepStrictEqual(selectorOf(wanted), selectorOf(live));

/**
 * Whether the user allows `live` to be deleted and made again, and that loses no data. A custom resource may be a database.
 * Helm and Argo CD make a hook again each time.
 */
export function mayReplace(wanted: KubeObject, live: KubeObject): boolean {
  const takesClaims = valueAt(live, ['spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted']) === 'Delete';
  const holdsData = isNeverDeleted(live) || isCustom(refOf(live)) || (takesClaims && !keepsPods(wanted, live));
  return !holdsData && (allowsReplacing(wanted) || allowsReplacing(live) || hookOf(wanted) !== undefined);
}

/** Deletes the object that `wanted` is to replace, and resolves once it is gone. */
export async function makeRoomFor(cluster: Cluster, wanted: KubeObject, call: Call): Promise<void> {
  const ref = refOf(wanted);
  const live = await cluster.get(ref, call);
  if (!live) return;
  // In the foreground, so that an old Job's pods never run beside the new one's.
  const propagation = keepsPods(wanted, live) ? 'Orphan' : 'Foreground';
  if (await cluster.delete(ref, { ...call, uid: live.metadata.uid, propagation }))
    await until(cluster, ref, 'deleted', (found) => !found, call);
}
