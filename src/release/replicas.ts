import { type Cluster, type ClusterReader, hasStatus } from '../cluster/cluster.js';
import { isRecord, type KubeObject, refOf, valueAt } from '../objects/object.js';
import type { Call } from '../process/call.js';
import { ownFields } from './ownership.js';

const HPA = { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' };
const SCALABLE_WITHOUT_FIELD = ['Deployment', 'StatefulSet', 'ReplicaSet'];

export const replicasOf = (object: KubeObject | undefined) => valueAt(object, ['spec', 'replicas']);
export const ownsReplicas = (live: KubeObject) => valueAt(ownFields(live), ['f:spec', 'f:replicas']) !== undefined;

/** Tells whether an HPA, of this release or of the cluster, targets an object. */
export async function findAutoscaled(
  objects: readonly KubeObject[],
  cluster: ClusterReader,
  call: Call,
): Promise<(object: KubeObject) => boolean> {
  const scalable = objects.filter(
    (object) => replicasOf(object) !== undefined || SCALABLE_WITHOUT_FIELD.includes(object.kind),
  );
  const namespaces = new Set(scalable.flatMap(({ metadata }) => metadata.namespace ?? []));
  const live = await Promise.all(
    [...namespaces].map((namespace) =>
      cluster
        .list({ ...HPA, namespace }, call)
        .catch((error: unknown) => (hasStatus(error, 403, 404) ? [] : Promise.reject(error))),
    ),
  );
  const targets = new Set(
    [...objects, ...live.flat()]
      .filter(({ kind }) => kind === HPA.kind)
      .map((hpa) =>
        [hpa.metadata.namespace, ...['kind', 'name'].map((key) => valueAt(hpa, ['spec', 'scaleTargetRef', key]))].join(
          '/',
        ),
      ),
  );
  return ({ kind, metadata }) => targets.has([metadata.namespace, kind, metadata.name].join('/'));
}

export function withReplicas(object: KubeObject, replicas: unknown): KubeObject {
  if (!isRecord(object.spec)) return object;
  const { replicas: _written, ...spec } = object.spec;
  return { ...object, spec: replicas === undefined ? spec : { ...spec, replicas } };
}

/** Gives `replicas` a second owner. Otherwise the first apply without the field would reset it to 1. */
export async function handOverReplicas(cluster: Cluster, object: KubeObject, call: Call): Promise<void> {
  const { apiVersion, kind, name, namespace } = refOf(object);
  const replicas = replicasOf(await cluster.get(refOf(object), call));
  if (replicas === undefined) return;
  try {
    await cluster.apply(
      { apiVersion, kind, metadata: { name, namespace }, spec: { replicas } },
      { ...call, force: false, manager: 'ship-handover' },
    );
  } catch (error) {
    // The HPA has just scaled it, and so owns the field already.
    if (!hasStatus(error, 409)) throw error;
  }
}
