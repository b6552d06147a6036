import type { Overcommit } from './overcommit.js';
import type { Fit } from './quota.js';
import type { Qos, Resource, Resources } from './resources.js';

/** What a release's workloads ask of the cluster. CPU is in millicores, memory in bytes. */
export type Capacity = { workloads: WorkloadCapacity[] };

export type WorkloadCapacity = {
  /** As `Deployment/api`. */
  object: string;
  namespace: string;
  qos: Qos;
  /** One pod's, as it is scheduled: after the namespace's defaults and overcommit. */
  requests: Resources;
  /** Pods between rollouts. */
  replicas: number;
  /** The fewest pods that are available during a rollout. */
  least: number;
  /** A DaemonSet whose nodes are unknown: its figures are for one node. */
  perNode?: true;
  /** At the height of a rollout: `replicas + maxSurge`. */
  peak: Load;
  /** With the pods that its HPA may ask for. */
  atMaximum?: Load;
  /** `written` is what one pod would have without the operator. */
  overcommit?: Overcommit & { written: { qos: Qos; requests: Resources } };
  triggers: Trigger[];
  /** Sentences for a reviewer: a trigger point that moves, and what overcommit costs. */
  remarks: string[];
};

/** A number of pods, and their requests together. */
export type Load = { pods: number; requests: Resources; quota: Fit; nodes: Fit };

/** The average use above which an HPA adds pods. */
export type Trigger = {
  /** As `HorizontalPodAutoscaler/api`. */
  autoscaler: string;
  resource: Resource;
  container?: string;
  percent: number;
  at: number;
  /** The point before this release. The load that kept `pods` pods just there now asks for `podsWanted`. */
  before?: { at: number; pods: number; podsWanted: number };
};
