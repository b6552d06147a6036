/** A kind of object that a verdict reads. */
export type Source = {
  apiVersion: string;
  kind: string;
  fieldSelector?: string;
  /** Its resource name, where there is no verdict without it. */
  required?: string;
  /** Otherwise, what is lost without it. */
  loss?: string;
};

// Most events of a healthy rollout, and none that a diagnosis reads.
const ROUTINE = ['Scheduled', 'Created', 'Started', 'SuccessfulCreate', 'SuccessfulDelete', 'ScalingReplicaSet'];
const NO_SERVING = 'ship cannot confirm that new pods receive traffic';

export const PODS: Source = { apiVersion: 'v1', kind: 'Pod', required: 'pods' };
export const REPLICA_SETS: Source = { apiVersion: 'apps/v1', kind: 'ReplicaSet', required: 'replicasets' };
export const REVISIONS: Source = { apiVersion: 'apps/v1', kind: 'ControllerRevision', required: 'controllerrevisions' };
export const SERVICES: Source = { apiVersion: 'v1', kind: 'Service', loss: NO_SERVING };
export const SLICES: Source = { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', loss: NO_SERVING };
export const EVENTS: Source = {
  apiVersion: 'v1',
  kind: 'Event',
  fieldSelector: ROUTINE.map((reason) => `reason!=${reason}`).join(','),
  loss: 'some failures will show later, and with less detail',
};

export const POD_SOURCES = [PODS, EVENTS, SERVICES, SLICES];
