import { Field } from '../../kubernetes/objects/field.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { equalities, LabelIndex, requirementsOf, satisfies } from '../../kubernetes/objects/selector.js';
import { groupBy } from '../../system/data.js';
import { count } from '../../system/quantities.js';
import type { Fit, Fleet } from './quota.js';
import { admit, amountsOf, each, formatAmount, RESOURCES, type Resources } from './resources.js';
import { type Workload, workloadsOf } from './workload.js';

type Room = Resources & { pods: number };
type ScheduledPod = Workload & { node?: string; requests: Resources };

/** The cluster's nodes and, where they could be read, the pods on them. */
export class Nodes {
  readonly #nodes: { node: Field; size: Room; taken: Room }[];
  readonly #scheduled: LabelIndex<ScheduledPod> | undefined;

  constructor(nodes: readonly KubeObject[], pods: readonly KubeObject[] | undefined) {
    const scheduled = workloadsOf(pods ?? [], '').map((workload) => ({
      ...workload,
      node: workload.pod.at('nodeName').text,
      requests: admit(workload).requests,
    }));
    const byNode = groupBy(scheduled, ({ node }) => node);
    this.#scheduled = pods && new LabelIndex(scheduled);
    this.#nodes = nodes.map((object) => {
      const node = Field.of(object);
      const allocatable = node.at('status', 'allocatable');
      const size = { cpu: 0, memory: 0, ...amountsOf(allocatable), pods: allocatable.at('pods').quantity ?? Infinity };
      return { node, size, taken: takenBy(byNode.get(object.metadata.name)) };
    });
  }

  /** Those that the pods' selector, affinity and tolerations allow. */
  open(workload: Workload) {
    return this.#nodes.filter(({ node }) => allows(node, workload));
  }

  fit({ workload, pod: { requests } }: Fleet, pods: number): Fit {
    if (pods === 0) return { fits: 'yes' };
    const open = this.open(workload);
    if (open.length === 0) return { fits: 'no', reason: "no node suits the pods' selector, affinity and tolerations" };
    const places = (room: Room) => {
      const each = RESOURCES.map((name) => (requests[name] > 0 ? Math.floor(room[name] / requests[name]) : Infinity));
      return Math.max(0, Math.min(room.pods, ...each));
    };
    if (open.every(({ size }) => places(size) === 0)) {
      const [cpu, memory] = RESOURCES.map((resource) => formatAmount(resource, requests[resource]));
      return { fits: 'no', reason: `no node is large enough for a pod of ${cpu} CPU and ${memory}` };
    }
    // The workload's present pods make way for its new ones.
    const selector = requirementsOf(workload.spec.at('selector'));
    const own = groupBy(
      (selector.length > 0 && this.#scheduled?.select(workload.namespace, selector)) || [],
      ({ node }) => node,
    );
    const mostOnOne = workload.type === 'DaemonSet.apps' ? Math.ceil(pods / open.length) : Infinity;
    const room = open.reduce((sum, { node, size, taken }) => {
      const freed = takenBy(own.get(node.object.metadata.name));
      const free = (name: keyof Room) => size[name] - taken[name] + freed[name];
      return sum + Math.min(mostOnOne, places({ ...each(free), pods: free('pods') }));
    }, 0);
    if (room < pods) return { fits: 'no', reason: `the nodes have room for ${room} of ${count(pods, 'pod')}` };
    return this.#scheduled ? { fits: 'yes' } : { fits: 'unknown', reason: 'what other pods hold was not read' };
  }
}

function takenBy(scheduled: readonly ScheduledPod[] = []): Room {
  const requests = each((resource) => scheduled.reduce((sum, { requests }) => sum + requests[resource], 0));
  return { ...requests, pods: scheduled.length };
}

export function allows(node: Field, { type, pod }: Workload): boolean {
  const labels = node.at('metadata', 'labels');
  const terms = pod.at('affinity', 'nodeAffinity', 'requiredDuringSchedulingIgnoredDuringExecution');
  const tolerated = (taint: Field) =>
    taint.at('effect').text === 'PreferNoSchedule' ||
    // A DaemonSet's controller adds these tolerations itself.
    (type === 'DaemonSet.apps' && taint.at('key').text?.startsWith('node.kubernetes.io/')) ||
    pod.at('tolerations').items.some((toleration) => tolerates(toleration, taint));
  return (
    satisfies(labels, equalities(pod.at('nodeSelector'))) &&
    (!terms.present || terms.at('nodeSelectorTerms').items.some((term) => satisfies(labels, requirementsOf(term)))) &&
    node.at('spec', 'taints').items.every(tolerated)
  );
}

function tolerates(toleration: Field, taint: Field): boolean {
  const agrees = (name: string) => !toleration.at(name).text || toleration.at(name).text === taint.at(name).text;
  const anyValue = toleration.at('operator').text === 'Exists';
  return agrees('key') && agrees('effect') && (anyValue || toleration.at('value').text === taint.at('value').text);
}
