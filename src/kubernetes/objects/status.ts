import type * as k8s from '@kubernetes/client-node';
import { isRecord, valueAt } from '../../system/data.js';
import type { KubeObject, Wire } from './object.js';

type Shape<Model> = KubeObject & Omit<Wire<Model>, 'apiVersion' | 'kind' | 'metadata'>;

export type Pod = Shape<k8s.V1Pod>;
export type ContainerStatus = Wire<k8s.V1ContainerStatus>;
export type Termination = Wire<k8s.V1ContainerStateTerminated>;
export type Event = Shape<k8s.CoreV1Event>;
export type Deployment = Shape<k8s.V1Deployment>;
export type ReplicaSet = Shape<k8s.V1ReplicaSet>;
export type StatefulSet = Shape<k8s.V1StatefulSet>;
export type DaemonSet = Shape<k8s.V1DaemonSet>;
export type Job = Shape<k8s.V1Job>;
export type PersistentVolumeClaim = Shape<k8s.V1PersistentVolumeClaim>;
export type Service = Shape<k8s.V1Service>;
export type EndpointSlice = Shape<k8s.V1EndpointSlice>;

export type Condition = Wire<k8s.V1Condition> & { lastUpdateTime?: string };

/** `holder` is an object, or anything else with `status.conditions`. Custom resources put what they like there. */
export function conditionOf(holder: unknown, type: string): Condition | undefined {
  return recordsAt(holder, 'status', 'conditions').find((condition) => condition.type === type);
}

export function holds(holder: unknown, type: string): boolean {
  return conditionOf(holder, type)?.status === 'True';
}

export function recordsAt(root: unknown, ...path: string[]): Record<string, unknown>[] {
  const list = valueAt(root, path);
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

/** Milliseconds since the epoch; 0 where there is no time. */
export function timeOf(timestamp: string | undefined): number {
  return Date.parse(timestamp ?? '') || 0;
}

export function lastSeen(event: Event): number {
  return timeOf(
    event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp,
  );
}

export function selects(selector: Record<string, string | undefined>, labels: typeof selector = {}): boolean {
  return Object.entries(selector).every(([key, value]) => labels[key] === value);
}

/** The Service's selector, where the cluster keeps endpoints by it. */
export function selectorOf({ spec }: Service): Record<string, string | undefined> | undefined {
  return spec?.type !== 'ExternalName' && Object.keys(spec?.selector ?? {}).length > 0 ? spec?.selector : undefined;
}

export function isStopping(object: KubeObject): boolean {
  return Boolean(object.metadata.deletionTimestamp);
}

export function hasEnded(pod: Pod): boolean {
  return pod.status?.phase === 'Failed' || pod.status?.phase === 'Succeeded';
}

/** Neither over nor on its way out, as by eviction or preemption. */
export function isActive(pod: Pod): boolean {
  return !isStopping(pod) && !hasEnded(pod) && !holds(pod, 'DisruptionTarget');
}

/** Init containers first, as they start. */
export function statusesOf({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

export function restartsOf(pod: Pod): number {
  return statusesOf(pod).reduce((sum, status) => sum + (status.restartCount ?? 0), 0);
}

/** A quick restart can pass without the Ready condition ever changing. */
export function readySince(pod: Pod): number {
  const starts = statusesOf(pod).map((status) => timeOf(status.state?.running?.startedAt));
  return Math.max(timeOf(conditionOf(pod, 'Ready')?.lastTransitionTime), ...starts);
}
