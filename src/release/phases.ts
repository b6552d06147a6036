import { groupBy } from '../objects/group.js';

const PHASES = {
  definitions: ['Namespace', 'CustomResourceDefinition'],
  configuration: [
    ...[
      'ServiceAccount',
      'Role',
      'ClusterRole',
      'ResourceQuota',
      'LimitRange',
      'PriorityClass',
      'RuntimeClass',
      'NetworkPolicy',
    ],
    ...['ConfigMap', 'Secret', 'SealedSecret', 'ExternalSecret', 'SecretStore', 'SecretProviderClass'],
    ...['StorageClass', 'PersistentVolume', 'PersistentVolumeClaim'],
  ],
  // Only an administrator may bind a role that does not exist yet.
  bindings: ['RoleBinding', 'ClusterRoleBinding'],
  workloads: [] as string[],
  // Until its pods serve, a webhook would refuse the rest of the release.
  webhooks: [
    'MutatingWebhookConfiguration',
    'ValidatingWebhookConfiguration',
    'ValidatingAdmissionPolicyBinding',
    'APIService',
  ],
};

const ORDER = Object.values(PHASES);
const WORKLOADS = ORDER.indexOf(PHASES.workloads);

function phaseOf({ kind }: { kind: string }): number {
  const index = ORDER.findIndex((kinds) => kinds.includes(kind));
  return index < 0 ? WORKLOADS : index;
}

/** Namespaces, accounts and configuration: what a Job needs before any workload changes. */
export const comesBeforeWorkloads = (subject: { kind: string }) => phaseOf(subject) < WORKLOADS;

/** In the order in which they are applied. Within a phase the order is free. */
export function inPhases<Item extends { kind: string }>(items: readonly Item[]): Item[][] {
  return [...groupBy(items, phaseOf)].sort(([a], [b]) => a - b).map(([, phase]) => phase);
}
