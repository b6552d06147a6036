import type { ClusterReader } from '../kubernetes/cluster.js';
import { nameOf, type ObjectRef, typeOf } from '../kubernetes/objects/object.js';
import { isActive, type Pod, statusesOf, timeOf } from '../kubernetes/objects/status.js';
import { referencesOf } from '../manifests/checksum.js';
import { groupBy } from '../system/data.js';
import type { Call } from '../system/logger.js';
import { someOf } from '../system/quantities.js';

const MOST_PODS = 10;

/**
 * A pod of the earlier release that started while the failed one's configuration was live has read that. Its template
 * is already the restored one, so nothing replaces it. Gives one warning for each namespace that has such pods.
 */
export async function findStaleConfigPods(
  cluster: ClusterReader,
  restored: readonly ObjectRef[],
  failedSince: number,
  call: Call,
): Promise<string[]> {
  const configuration = restored.filter((ref) => ['ConfigMap', 'Secret'].includes(typeOf(ref)));
  const warnings = [...groupBy(configuration, ({ namespace }) => namespace)].map(async ([namespace, refs]) => {
    const startsOf = (pod: Pod) =>
      statusesOf(pod)
        .map(({ state }) => timeOf(state?.running?.startedAt))
        .filter((start) => start > failedSince);
    const keep = (pod: Pod) => (isActive(pod) && startsOf(pod).length > 0 ? pod : undefined);
    const recent = await cluster.list({ apiVersion: 'v1', kind: 'Pod', namespace }, { signal: call.signal, keep });
    const found = refs.map(async (ref) => {
      const readers = recent.filter((pod) => referencesOf(pod).includes(nameOf(ref)));
      const restoredAt = readers.length > 0 ? await writtenAt(cluster, ref, call) : 0;
      return readers.filter((pod) => startsOf(pod).some((start) => start < restoredAt));
    });
    const pods = [...new Set((await Promise.all(found)).flat())];
    if (pods.length === 0) return [];
    const names = pods.slice(0, MOST_PODS).map(({ metadata }) => metadata.name);
    const remedy =
      pods.length > MOST_PODS ? 'ship restart' : `kubectl delete pod --namespace ${namespace} ${names.join(' ')}`;
    return `${someOf(pods.map(nameOf))} started during the failed release, and may still use its configuration. Fix that with: ${remedy}`;
  });
  return (await Promise.all(warnings)).flat();
}

async function writtenAt(cluster: ClusterReader, ref: ObjectRef, { signal }: Call): Promise<number> {
  const writers = (await cluster.get(ref, { signal }))?.metadata.managedFields ?? [];
  return Math.max(0, ...writers.map(({ time }) => timeOf(time)));
}
