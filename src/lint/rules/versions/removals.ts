/** `minor` is the Kubernetes 1.x that stopped serving it. */
export type Removal = { minor: number; successor?: string };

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

export function removalOf({ apiVersion, kind }: { apiVersion: string; kind: string }): Removal | undefined {
  const row = ROWS.find(
    ([, versions, , kinds = kind]) => versions.split(' ').includes(apiVersion) && kinds.split(' ').includes(kind),
  );
  return row && { minor: row[0], successor: row[2] };
}
