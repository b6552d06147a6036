import type { Cluster } from '../kubernetes/cluster.js';
import { type KubeObject, refOf } from '../kubernetes/objects/object.js';
import { holds } from '../kubernetes/objects/status.js';
import { until } from '../kubernetes/until.js';
import { valueAt } from '../system/data.js';
import type { Call } from '../system/logger.js';

/** With its template put back, a StatefulSet still waits for its broken pod to become ready. Deleting that pod frees it. */
export async function freeStatefulSet(cluster: Cluster, restored: KubeObject, { signal }: Call): Promise<void> {
  // Sooner than this, the controller would make the broken pod again.
  const seen = (live?: KubeObject) =>
    !live || Number(valueAt(live, ['status', 'observedGeneration'])) >= (restored.metadata.generation ?? 0);
  const set = await until(cluster, refOf(restored), 'seen by its controller', seen, { signal });
  if (!set) return;
  const labelSelector = `controller-revision-hash,controller-revision-hash!=${valueAt(set, ['status', 'updateRevision'])}`;
  const pods = await cluster.list(
    { apiVersion: 'v1', kind: 'Pod', namespace: set.metadata.namespace, labelSelector },
    { signal },
  );
  const broken = pods.filter(
    (pod) => pod.metadata.ownerReferences?.some(({ uid }) => uid === set.metadata.uid) && !holds(pod, 'Ready'),
  );
  await Promise.all(broken.map((pod) => cluster.delete(refOf(pod), { signal, uid: pod.metadata.uid })));
}
