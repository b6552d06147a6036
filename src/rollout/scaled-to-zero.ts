import { entriesOf, wasScaledByAutoscaler } from '../kubernetes/apply/ownership.js';
import type { ClusterReader } from '../kubernetes/cluster.js';
import { type KubeObject, nameOf } from '../kubernetes/objects/object.js';
import { valueAt } from '../system/data.js';
import type { Problem } from './assessment.js';

/** What is wrong with a workload that went to zero in its soak, unless a controller is meant to do that. */
export async function scaledToZero(
  cluster: ClusterReader,
  workload: KubeObject,
  signal: AbortSignal,
): Promise<Problem | undefined> {
  if (wasScaledByAutoscaler(workload) || wasHandedOver(workload)) return undefined;
  // Scaling to zero through the subresource leaves no field manager, so only the autoscalers themselves can tell.
  const query = {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    namespace: workload.metadata.namespace,
  };
  const autoscalers = await cluster.list(query, { signal }).catch((): KubeObject[] => []);
  if (autoscalers.some((autoscaler) => mayEmpty(autoscaler, workload))) return undefined;
  return {
    stage: 'ready',
    reason: 'ScaledToZero',
    object: nameOf(workload),
    message: 'someone scaled it to zero before the release was verified',
    remedy: 'Deploy again once it should run.',
    gracePeriod: 'none',
  };
}

/** Flagger and Argo Rollouts empty a Deployment once their own copy of it serves. */
const wasHandedOver = (workload: KubeObject) =>
  entriesOf(workload).some(
    ({ manager = '', fieldsV1 }) =>
      /^(flagger|rollouts-controller)$/.test(manager) && valueAt(fieldsV1, ['f:spec', 'f:replicas']),
  );

/** KEDA goes below the minimum of the autoscaler that it makes. */
function mayEmpty({ metadata, spec }: KubeObject, workload: KubeObject): boolean {
  const { kind, name } = Object(valueAt(spec, ['scaleTargetRef']));
  const isKeda = metadata.ownerReferences?.some(({ apiVersion }) => apiVersion?.startsWith('keda.sh/'));
  return `${kind}/${name}` === nameOf(workload) && (isKeda || valueAt(spec, ['minReplicas']) === 0);
}
