export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Of `metadata`: what an object gains in the cluster, and no manifest means. */
export const SERVER_FIELDS = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink'];
export const SERVER_ANNOTATIONS = [
  LAST_APPLIED,
  'deployment.kubernetes.io/revision',
  'deprecated.daemonset.template.generation',
];
