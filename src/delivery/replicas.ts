import { wasScaledByAutoscaler } from '../kubernetes/apply/ownership.js';
import { type ClusterReader, hasStatus } from '../kubernetes/cluster.js';
import { type KubeObject, keyOf, type ObjectRef, typeOf } from '../kubernetes/objects/object.js';
import { replicasOf } from '../kubernetes/objects/pods.js';
import { HPA } from '../lint/capacity/workload.js';
import { valueAt } from '../system/data.js';
import type { Call } from '../system/logger.js';

const SCALERS = [typeOf(HPA), 'ScaledObject.keda.sh'];
const SCALABLE_WITHOUT_FIELD = ['Deployment', 'StatefulSet', 'ReplicaSet'];

/** Tells whether an HPA will target an object once the release is out. Those among `pruned` will not. */
export async function findAutoscaled(
  objects: readonly KubeObject[],
  pruned: Promise<readonly ObjectRef[]>,
  cluster: ClusterReader,
  call: Call,
): Promise<(object: KubeObject, live?: KubeObject) => boolean> {
  const scalable = objects.filter(
    (object) => replicasOf(object) !== undefined || SCALABLE_WITHOUT_FIELD.includes(object.kind),
  );
  const hidden = new Set<string | undefined>();
  const listed = await Promise.all(
    [...new Set(scalable.flatMap(({ metadata }) => metadata.namespace ?? []))].map((namespace) =>
      cluster.list({ ...HPA, namespace }, call).catch((error: unknown) => {
        if (!hasStatus(error, 403, 404)) throw error;
        hidden.add(namespace);
        return [];
      }),
    ),
  );
  const own = objects.filter((object) => SCALERS.includes(typeOf(object)));
  const superseded = new Set([...own, ...(await pruned)].map(keyOf));
  const targets = new Set([...own, ...listed.flat().filter((hpa) => !superseded.has(keyOf(hpa)))].map(targetOf));
  return ({ kind, metadata: { namespace, name } }, live) =>
    targets.has([namespace, kind, name].join('/')) || (hidden.has(namespace) && wasScaledByAutoscaler(live));
}

function targetOf(scaler: KubeObject): string {
  const target = (field: string) => valueAt(scaler, ['spec', 'scaleTargetRef', field]);
  return [scaler.metadata.namespace, target('kind') ?? 'Deployment', target('name')].join('/');
}
