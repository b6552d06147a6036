import { waveOf } from '../kubernetes/objects/hooks.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import { groupBy } from '../system/data.js';

const PHASES = {
  definitions: ['Namespace', 'CustomResourceDefinition'],
  // A token Secret is deleted if its account is missing, and only an administrator may bind a role that does not exist.
  policy: [
    ...['ServiceAccount', 'Role', 'ClusterRole', 'ResourceQuota', 'LimitRange', 'NetworkPolicy'],
    ...['PriorityClass', 'RuntimeClass', 'StorageClass', 'IngressClass'],
  ],
  configuration: [
    ...['RoleBinding', 'ClusterRoleBinding', 'PersistentVolume', 'PersistentVolumeClaim'],
    ...['ConfigMap', 'Secret', 'SealedSecret', 'ExternalSecret', 'SecretStore', 'SecretProviderClass'],
  ],
  // A pod's variables name only the Services that exist when it starts.
  services: ['Service'],
  workloads: [] as string[],
  // Until its pods serve, a webhook would refuse the rest of the release.
  webhooks: [
    'MutatingWebhookConfiguration',
    'ValidatingWebhookConfiguration',
    'ValidatingAdmissionPolicyBinding',
    'MutatingAdmissionPolicyBinding',
    'APIService',
  ],
};

const ORDER = Object.values(PHASES);
const BY_KIND = new Map(ORDER.flatMap((kinds, index) => kinds.map((kind) => [kind, index])));

const phaseOf = ({ kind }: { kind: string }) => BY_KIND.get(kind) ?? ORDER.indexOf(PHASES.workloads);

/** Namespaces, accounts and configuration: what a Job needs before any workload changes. */
export const comesBeforeWorkloads = (subject: { kind: string }) =>
  phaseOf(subject) <= ORDER.indexOf(PHASES.configuration);

/** In the order in which they are applied. Within a phase the order is free. */
export function inPhases<Item extends { kind: string }>(items: readonly Item[]): Item[][] {
  return [...groupBy(items, phaseOf)].sort(([a], [b]) => a - b).map(([, phase]) => phase);
}

/** The reverse of the order in which they are applied, sync waves included. */
export function inDeletionOrder(objects: readonly KubeObject[]): KubeObject[][] {
  return [...groupBy(objects, waveOf)].sort(([a], [b]) => b - a).flatMap(([, wave]) => inPhases(wave).reverse());
}
