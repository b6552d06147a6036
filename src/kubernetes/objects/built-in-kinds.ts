import type { ApiResource } from './object.js';

// Only what every cluster since 1.23 serves. Anything newer or optional is discovered.
const KINDS: Record<string, { namespaced?: string; cluster?: string }> = {
  v1: {
    namespaced:
      'ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount',
    cluster: 'Namespace Node PersistentVolume',
  },
  'admissionregistration.k8s.io/v1': { cluster: 'MutatingWebhookConfiguration ValidatingWebhookConfiguration' },
  'apiextensions.k8s.io/v1': { cluster: 'CustomResourceDefinition' },
  'apiregistration.k8s.io/v1': { cluster: 'APIService' },
  'apps/v1': { namespaced: 'ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet' },
  'autoscaling/v1': { namespaced: 'HorizontalPodAutoscaler' },
  'autoscaling/v2': { namespaced: 'HorizontalPodAutoscaler' },
  'batch/v1': { namespaced: 'CronJob Job' },
  'coordination.k8s.io/v1': { namespaced: 'Lease' },
  'discovery.k8s.io/v1': { namespaced: 'EndpointSlice' },
  'events.k8s.io/v1': { namespaced: 'Event' },
  'networking.k8s.io/v1': { namespaced: 'Ingress NetworkPolicy', cluster: 'IngressClass' },
  'node.k8s.io/v1': { cluster: 'RuntimeClass' },
  'policy/v1': { namespaced: 'PodDisruptionBudget' },
  'rbac.authorization.k8s.io/v1': { namespaced: 'Role RoleBinding', cluster: 'ClusterRole ClusterRoleBinding' },
  'scheduling.k8s.io/v1': { cluster: 'PriorityClass' },
  'storage.k8s.io/v1': { cluster: 'CSIDriver StorageClass' },
};

export function pluralOf(kind: string): string {
  return kind === 'Endpoints' ? 'endpoints' : `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`;
}

export const BUILT_IN_KINDS: readonly ApiResource[] = Object.entries(KINDS).flatMap(([apiVersion, scopes]) =>
  Object.entries(scopes).flatMap(([scope, kinds]) =>
    kinds.split(' ').map((kind) => ({ apiVersion, kind, plural: pluralOf(kind), namespaced: scope === 'namespaced' })),
  ),
);
