import { isDeepStrictEqual } from 'node:util';
import type { Change } from '../../delivery/change.js';
import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import { containersOf, type PodTemplate, podTemplateOf } from '../../kubernetes/objects/pods.js';
import { findConsumers, isChecksum } from '../../manifests/checksum.js';
import type { Manifest } from '../../manifests/manifest.js';
import { isRecord, valueAt } from '../../system/data.js';
import type { Restart } from '../preview-result.js';
import { keyIn } from './diffs.js';

/** The workloads whose running pods are replaced, and what in their templates brings that about. */
export function restartsOf(changes: readonly Change[], manifests: Manifest[], namespace: string): Restart[] {
  const changed = new Set(changes.map((change) => keyIn(namespace, change)));
  const changedUses = new Map(
    findConsumers(manifests, namespace).map(({ manifest, uses }) => [
      keyIn(namespace, manifest.object),
      uses.flatMap(({ object }) => (changed.has(keyIn(namespace, object)) ? [nameOf(object)] : [])),
    ]),
  );
  return changes.flatMap((change) => {
    const [before, after] = [change.before, change.after].map((object) => object && podTemplateOf(object));
    if (!before || !after || !change.after || !replacesPods(change.after)) return [];
    const causes = causesOf(before, after, changedUses.get(keyIn(namespace, change)) ?? []);
    return causes.length > 0 ? [{ object: nameOf(change), causes }] : [];
  });
}

function replacesPods(workload: KubeObject): boolean {
  const spec = (...path: string[]) => valueAt(workload, ['spec', ...path]);
  if (['Pod', 'Job', 'CronJob', 'ReplicaSet', 'ReplicationController'].includes(workload.kind)) return false;
  return spec('paused') !== true && spec('replicas') !== 0 && spec('updateStrategy', 'type') !== 'OnDelete';
}

function causesOf(before: PodTemplate, after: PodTemplate, configuration: string[]): string[] {
  const [old, next] = [before, after].map((template) => new Map(containersOf(template).map((one) => [one.name, one])));
  const containers = [...new Set([...(old?.keys() ?? []), ...(next?.keys() ?? [])])].flatMap((name) => {
    if (!old?.has(name) || !next?.has(name)) return [`container ${name} is ${old?.has(name) ? 'removed' : 'added'}`];
    const fields = differing(old.get(name), next.get(name));
    return fields.length > 0 ? [`new ${fields.join(', ')} in container ${name}`] : [];
  });
  const annotations = differing(before.metadata?.annotations, after.metadata?.annotations);
  const checksum =
    configuration.length > 0 ? configuration.map((name) => `${name} changes`) : ['new configuration checksum'];
  const pod = [
    ...differing(before.spec, after.spec).filter(
      (field) => containers.length === 0 || !/^(initC|c)ontainers$/.test(field),
    ),
    ...(differing(before.metadata?.labels, after.metadata?.labels).length > 0 ? ['labels'] : []),
    ...(annotations.every(isChecksum) ? [] : ['annotations']),
  ];
  return [
    ...containers,
    ...(annotations.some(isChecksum) ? checksum : []),
    ...(pod.length > 0 ? [`new ${pod.join(', ')} in the pod`] : []),
  ];
}

function differing(before: unknown, after: unknown): string[] {
  const [old, next] = [isRecord(before) ? before : {}, isRecord(after) ? after : {}];
  return Object.keys({ ...old, ...next }).filter((key) => !isDeepStrictEqual(old[key], next[key]));
}
