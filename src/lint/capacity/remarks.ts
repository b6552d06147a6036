import type { Trigger, WorkloadCapacity } from './figures.js';
import { formatAmount } from './resources.js';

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
