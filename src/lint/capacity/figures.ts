import type { Overcommit } from './overcommit.js';
import type { Fit } from './quota.js';
import { formatAmount, type Qos, type Resource, type Resources } from './resources.js';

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

// Below this, pods are promised so much less memory than they may use that a busy node evicts them.
const LEAST_MEMORY_RATIO = 0.7;

export function remarksOn({ qos, overcommit, triggers }: Omit<WorkloadCapacity, 'remarks'>): string[] {
  const remarks = triggers.flatMap(movement);
  if (!overcommit) return remarks;
  const name = `The overcommit class ${overcommit.class}`;
  if (overcommit.written.qos !== qos)
    remarks.push(`${name} turns these pods from ${overcommit.written.qos} to ${qos}.`);
  if (overcommit.ratios.memory < LEAST_MEMORY_RATIO)
    remarks.push(`${name} requests ${overcommit.ratios.memory} of a memory limit, which invites eviction.`);
  return remarks;
}

function movement({ autoscaler, resource, container, percent, at, before }: Trigger): string[] {
  if (!before || before.at === at) return [];
  const what = `${resource === 'cpu' ? 'CPU' : 'memory'} ${container ? `in ${container}` : 'a pod'}`;
  const [now, was] = [at, before.at].map((amount) => formatAmount(resource, amount));
  return [
    `${autoscaler} will add pods above ${now} of ${what} (${percent}% of the request), not ${was}: a load that held ${before.pods} will ask for ${before.podsWanted}.`,
  ];
}
