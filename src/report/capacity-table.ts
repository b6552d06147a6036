import type { Capacity, Load, WorkloadCapacity } from '../lint/capacity/figures.js';
import { formatAmount } from '../lint/capacity/resources.js';
import type { Section } from './outline.js';

const loadsOf = ({ peak, atMaximum }: WorkloadCapacity) => (atMaximum ? [peak, atMaximum] : [peak]);

/** What a reviewer must see: pods that do not fit, a trigger point that moves, what overcommit costs. */
export function capacityRemarks({ workloads }: Capacity): string[] {
  return workloads.flatMap((workload) =>
    [...misfits(workload), ...workload.remarks].map((text) => `${workload.object}: ${text}`),
  );
}

export function capacityTable({ workloads }: Capacity): Section {
  const items = workloads.map((workload) => {
    const { object, qos, least, replicas, peak, atMaximum, perNode } = workload;
    const pods = [`${replicas}${perNode ? ' a node' : ''}`, String(least)];
    return {
      text: object,
      cells: [object, qos, ...pods, loadText(peak), atMaximum ? loadText(atMaximum) : '', fitText(workload)],
    };
  });
  const columns = ['Workload', 'QoS', 'Pods', 'Fewest', 'At peak', 'At HPA maximum', 'Fits'];
  return { title: 'Capacity by workload', folded: true, columns, items };
}

function loadText({ pods, requests: { cpu, memory } }: Load): string {
  return `${pods} with ${formatAmount('cpu', cpu)} CPU, ${formatAmount('memory', memory)}`;
}

function misfits(workload: WorkloadCapacity): string[] {
  return loadsOf(workload).flatMap((load) =>
    [load.quota, load.nodes].flatMap((fit) => {
      const when = load === workload.peak ? "a rollout's peak" : "the HPA's maximum";
      return fit.fits === 'no' ? [`the pods do not fit at ${when} of ${load.pods}: ${fit.reason}`] : [];
    }),
  );
}

function fitText(workload: WorkloadCapacity): string {
  const answer = (where: 'quota' | 'nodes') => {
    const all = loadsOf(workload).map((load) => load[where].fits);
    return `${where} ${(['no', 'unknown'] as const).find((word) => all.includes(word)) ?? 'yes'}`;
  };
  return `${answer('quota')}, ${answer('nodes')}`;
}
