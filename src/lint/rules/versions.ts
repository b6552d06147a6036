import { BUILT_IN_KINDS } from '../../kubernetes/objects/built-in-kinds.js';
import { Field } from '../../kubernetes/objects/field.js';
import { groupOf, type KubeObject, typeOf } from '../../kubernetes/objects/object.js';
import { groupBy } from '../../system/data.js';
import type { Problem, Release, Rule } from './rule.js';

/** `minor` is the Kubernetes 1.x that stopped serving it. */
type Removal = { minor: number; successor?: string };

type Row = [minor: number, apiVersions: string, successor: string | undefined, kinds?: string];

// The first row that fits counts. Without kinds, a row is about the whole version.
const ROWS: Row[] = [
  [16, 'apps/v1beta1 apps/v1beta2', 'apps/v1'],
  [16, 'extensions/v1beta1', 'apps/v1', 'Deployment DaemonSet ReplicaSet'],
  [16, 'extensions/v1beta1', 'networking.k8s.io/v1', 'NetworkPolicy'],
  [16, 'extensions/v1beta1', undefined, 'PodSecurityPolicy'],
  [22, 'extensions/v1beta1 networking.k8s.io/v1beta1', 'networking.k8s.io/v1', 'Ingress IngressClass'],
  [
    22,
    'admissionregistration.k8s.io/v1beta1',
    'admissionregistration.k8s.io/v1',
    'MutatingWebhookConfiguration ValidatingWebhookConfiguration',
  ],
  [22, 'apiextensions.k8s.io/v1beta1', 'apiextensions.k8s.io/v1'],
  [22, 'apiregistration.k8s.io/v1beta1', 'apiregistration.k8s.io/v1'],
  [22, 'certificates.k8s.io/v1beta1', 'certificates.k8s.io/v1', 'CertificateSigningRequest'],
  [22, 'coordination.k8s.io/v1beta1', 'coordination.k8s.io/v1', 'Lease'],
  [22, 'rbac.authorization.k8s.io/v1beta1', 'rbac.authorization.k8s.io/v1'],
  [22, 'scheduling.k8s.io/v1beta1', 'scheduling.k8s.io/v1', 'PriorityClass'],
  [22, 'storage.k8s.io/v1beta1', 'storage.k8s.io/v1', 'CSIDriver CSINode StorageClass VolumeAttachment'],
  [25, 'autoscaling/v2beta1', 'autoscaling/v2'],
  [25, 'batch/v1beta1', 'batch/v1'],
  [25, 'discovery.k8s.io/v1beta1', 'discovery.k8s.io/v1'],
  [25, 'events.k8s.io/v1beta1', 'events.k8s.io/v1'],
  [25, 'node.k8s.io/v1beta1', 'node.k8s.io/v1'],
  [25, 'policy/v1beta1', undefined, 'PodSecurityPolicy'],
  [25, 'policy/v1beta1', 'policy/v1'],
  [26, 'autoscaling/v2beta2', 'autoscaling/v2'],
  [26, 'flowcontrol.apiserver.k8s.io/v1beta1', 'flowcontrol.apiserver.k8s.io/v1'],
  [27, 'storage.k8s.io/v1beta1', 'storage.k8s.io/v1', 'CSIStorageCapacity'],
  [29, 'flowcontrol.apiserver.k8s.io/v1beta2', 'flowcontrol.apiserver.k8s.io/v1'],
  [32, 'flowcontrol.apiserver.k8s.io/v1beta3', 'flowcontrol.apiserver.k8s.io/v1'],
];

function removalOf({ apiVersion, kind }: { apiVersion: string; kind: string }): Removal | undefined {
  const row = ROWS.find(
    ([, versions, , kinds = kind]) => versions.split(' ').includes(apiVersion) && kinds.split(' ').includes(kind),
  );
  return row && { minor: row[0], successor: row[2] };
}

// Ship works with no older cluster.
const OLDEST_MINOR = 23;

export const unservedVersion: Rule = {
  /** Offline, a warning for one that was removed after 1.23. */
  name: 'unserved-version',
  severity: 'error',
  summary: 'The cluster does not serve an API version, or Kubernetes has removed it',
  *check(release) {
    const defined = new Set(
      release
        .all('CustomResourceDefinition.apiextensions.k8s.io')
        .map((crd) => `${crd.at('spec', 'names', 'kind').text}.${crd.at('spec', 'group').text}`),
    );
    for (const objects of groupBy(release.objects, ({ apiVersion, kind }) => `${apiVersion}/${kind}`).values()) {
      const [sample] = objects;
      const problem = sample && !defined.has(typeOf(sample)) && problemOf(sample, release);
      if (problem) for (const object of objects) yield { at: Field.of(object).at('apiVersion'), ...problem };
    }
  },
};

function problemOf(sample: KubeObject, { answers, circumstances }: Release): Omit<Problem, 'at'> | undefined {
  const { apiVersion, kind } = sample;
  const served = answers.serves(sample);
  const removal = removalOf(sample);
  if (removal)
    return {
      message: `Kubernetes 1.${removal.minor} and later do not serve ${kind} in ${apiVersion}`,
      remedy: removal.successor
        ? `Move to ${removal.successor}, and check its fields against that version.`
        : 'Remove it, and label the namespace for Pod Security admission.',
      severity: (served ?? removal.minor > OLDEST_MINOR) ? 'warning' : undefined,
    };
  if (served) return undefined;
  // No custom kind can have a group without a dot.
  const isBuiltIn = !groupOf(sample).includes('.');
  const homes = BUILT_IN_KINDS.filter((known) => known.kind === kind).map((known) => known.apiVersion);
  if (isBuiltIn && homes.length > 0 && !homes.includes(apiVersion))
    return { message: `Kubernetes has no ${kind} in ${apiVersion}`, remedy: `Write apiVersion: ${homes.at(-1)}.` };
  if (served === undefined) return undefined;
  return {
    message: `the cluster does not serve ${kind} in ${apiVersion}`,
    remedy: 'Check apiVersion and kind. A custom kind needs its CRD, in the cluster or in this release.',
    severity: !isBuiltIn && circumstances.othersMaySupply ? 'warning' : undefined,
  };
}
