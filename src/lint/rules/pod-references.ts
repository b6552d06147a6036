import { Field } from '../../kubernetes/objects/field.js';
import { groupOf, type KubeObject, type ObjectRef } from '../../kubernetes/objects/object.js';
import { podTemplatePath } from '../../kubernetes/objects/pods.js';
import type { Path } from '../../system/data.js';
import { memoizeWeakly } from '../../system/once.js';
import type { Workload } from '../capacity/workload.js';
import type { Release } from './rule.js';

/** Something that a pod names and does not mark optional. `blocks`: this release's pods cannot start without it. */
export type Reference = { workload: Workload; at: Field; ref: Required<ObjectRef>; keys: Field[]; blocks: boolean };

// Every namespace has these.
const ALWAYS_THERE = ['ServiceAccount/default', 'ConfigMap/kube-root-ca.crt', 'ConfigMap/openshift-service-ca.crt'];

export const referencesOf = memoizeWeakly((release: Release) =>
  release.workloads.flatMap((workload) => named(workload, release)),
);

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

// Where the usual operators name the Secret that they make, if not after their own object.
const SECRET_NAMES: Path[] = [
  ['spec', 'secretName'],
  ['spec', 'target', 'name'],
  ['spec', 'destination', 'name'],
  ['spec', 'writeConnectionSecretToRef', 'name'],
  ['metadata', 'annotations', 'service.beta.openshift.io/serving-cert-secret-name'],
];
const MAKES_SECRETS = /Secret|^Certificate$/;
// These describe pods that exist already, or make nothing but a Secret.
const MAKES_NOTHING_ELSE = /Secret|(Issuer|Certificate|Monitor|Rule|Route|Policy|VirtualService|Class)$/;

const isCustom = (object: KubeObject) => /\./.test(groupOf(object)) && !groupOf(object).endsWith('.k8s.io');

/** Whether the release has a custom resource whose operator may make pods, volumes or ConfigMaps. */
export const hasOperator = ({ objects }: Release) =>
  objects.some((object) => isCustom(object) && !MAKES_NOTHING_ELSE.test(object.kind) && !podTemplatePath(object));

/** Tells whether something in the release says that it makes an object. */
export function promisedBy(release: Release): (ref: ObjectRef) => boolean {
  const secrets = new Set<string>();
  for (const object of release.objects) {
    const root = Field.of(object);
    const names = [
      ...SECRET_NAMES.map((path) => root.at(...path)),
      ...root.at('spec', 'secretObjects').items.map((secret) => secret.at('secretName')),
    ].flatMap(({ text }) => text ?? []);
    if (names.length === 0 && isCustom(object) && MAKES_SECRETS.test(object.kind)) names.push(object.metadata.name);
    for (const name of names) secrets.add(`${release.refOf(object).namespace}/${name}`);
  }
  // As the Jobs that make a webhook's certificate do.
  for (const { type, namespace, containers } of release.workloads) {
    if (type !== 'Job.batch') continue;
    for (const { text = '' } of containers.flatMap((container) => container.at('args').items))
      if (text.startsWith('--secret-name=')) secrets.add(`${namespace}/${text.slice(text.indexOf('=') + 1)}`);
  }
  return ({ kind, namespace, name }) => kind === 'Secret' && secrets.has(`${namespace}/${name}`);
}

/** `words` follow "which". */
type Absence = { how: 'pruned' | 'absent' | 'unasked'; words: string };

/** Undefined where the object will be there, or the cluster would not say: most likely it then is. */
export function absenceOf(ref: ObjectRef, release: Release): Absence | undefined {
  if (release.isPruned(ref)) return { how: 'pruned', words: 'has left the manifests, so this release deletes it' };
  const found = release.find(ref);
  if (found === null)
    return { how: 'absent', words: `is neither in this release nor in the namespace ${ref.namespace}` };
  return found || release.online ? undefined : { how: 'unasked', words: 'is not in these manifests' };
}
