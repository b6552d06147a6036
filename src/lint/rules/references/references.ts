import type { Field } from '../../../kubernetes/objects/field.js';
import type { ObjectRef } from '../../../kubernetes/objects/object.js';
import type { Workload } from '../../capacity/workload.js';
import type { Release } from '../release.js';

/** Something that a pod names and does not mark optional. `blocks`: this release's pods cannot start without it. */
export type Reference = { workload: Workload; at: Field; ref: Required<ObjectRef>; keys: Field[]; blocks: boolean };

// Every namespace has these.
const ALWAYS_THERE = ['ServiceAccount/default', 'ConfigMap/kube-root-ca.crt', 'ConfigMap/openshift-service-ca.crt'];

const known = new WeakMap<Release, Reference[]>();

export function referencesOf(release: Release): Reference[] {
  const references = known.get(release) ?? release.workloads.flatMap((workload) => named(workload, release));
  known.set(release, references);
  return references;
}

function named(workload: Workload, release: Release): Reference[] {
  const { type, namespace, spec, pod, containers } = workload;
  const startsNow = type !== 'CronJob.batch' && type !== 'PodTemplate' && release.replicasOf(workload) > 0;
  const references: Reference[] = [];
  const add = (kind: string, holder: Field, key: string, needed = true) => {
    const at = holder.at(key);
    if (!at.text || holder.at('optional').value === true || ALWAYS_THERE.includes(`${kind}/${at.text}`)) return;
    const keys = [holder, ...holder.at('items').items].map((item) => item.at('key')).filter(({ text }) => text);
    const ref = { apiVersion: 'v1', kind, namespace, name: at.text };
    references.push({ workload, at, ref, keys, blocks: needed && startsNow });
  };
  const inContainers = (field: string) => containers.flatMap((container) => container.at(field).items);

  add('ServiceAccount', pod, 'serviceAccountName');
  for (const secret of pod.at('imagePullSecrets').items) add('Secret', secret, 'name', false);
  for (const variable of inContainers('env')) {
    add('ConfigMap', variable.at('valueFrom', 'configMapKeyRef'), 'name');
    add('Secret', variable.at('valueFrom', 'secretKeyRef'), 'name');
  }
  for (const source of inContainers('envFrom')) {
    add('ConfigMap', source.at('configMapRef'), 'name');
    add('Secret', source.at('secretRef'), 'name');
  }
  const mounted = new Set(inContainers('volumeMounts').map((mount) => mount.at('name').text));
  const templated = new Set(spec.at('volumeClaimTemplates').items.map((pvc) => pvc.at('metadata', 'name').text));
  for (const volume of pod.at('volumes').items) {
    const name = volume.at('name').text;
    if (templated.has(name)) continue;
    add('PersistentVolumeClaim', volume.at('persistentVolumeClaim'), 'claimName');
    // The kubelet sets up only the volumes that a container mounts.
    for (const source of [volume, ...volume.at('projected', 'sources').items]) {
      add('ConfigMap', source.at('configMap'), 'name', mounted.has(name));
      add('Secret', source.at('secret'), source === volume ? 'secretName' : 'name', mounted.has(name));
    }
  }
  return references;
}
