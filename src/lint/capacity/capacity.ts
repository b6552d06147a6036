import type { ClusterReader } from '../../kubernetes/cluster.js';
import { Answers } from '../../kubernetes/lookup.js';
import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import { groupBy } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
import { NODES, PODS, questionFor, readSurroundings, type Sized, situationOf } from './cluster-state.js';
import { type Capacity, type Load, remarksOn, type Trigger } from './figures.js';
import { Nodes } from './nodes.js';
import { type Fit, type Fleet, quotaFit } from './quota.js';
import { each, requestFor } from './resources.js';
import { type Autoscaler, replicasOf, rollingLimitsOf, type Workload, workloadsOf } from './workload.js';

type CapacityOptions = Call & {
  /** Of the objects that name none. */
  namespace: string;
  /** What it does not let this user read is unknown. */
  cluster?: ClusterReader;
  /** The objects before this release, or some of them. For the rest, the cluster's are taken. */
  before?: readonly KubeObject[];
};

export async function capacityOf(objects: readonly KubeObject[], options: CapacityOptions): Promise<Capacity> {
  const { namespace, cluster, before = [] } = options;
  const workloads = workloadsOf(objects, namespace);
  if (workloads.length === 0) return { workloads: [] };
  const answers = cluster ? await readSurroundings(workloads, cluster, options) : new Answers();
  const namespaces = [...new Set(workloads.map((workload) => workload.namespace))];
  const [next, past] = await Promise.all([
    situationOf(objects, { namespace, namespaces, answers }),
    situationOf(before, { namespace, namespaces, answers }),
  ]);
  const liveNodes = answers.list(NODES);
  const nodes = liveNodes && new Nodes(liveNodes, answers.list(PODS));
  const earlier = new Map(workloadsOf(before, namespace).map((workload) => [workload.id, workload]));

  const plans = workloads.map((workload) => {
    const found = answers.get(questionFor(workload));
    const [live] = workloadsOf(found ? [found] : [], namespace);
    const sized = next.size(workload);
    const onNodes = workload.type === 'DaemonSet.apps' ? nodes?.open(workload).length : undefined;
    const was = earlier.get(workload.id) ?? live;
    return {
      ...sized,
      pods: onNodes ?? steadyPods(workload, live, sized.autoscaler),
      running: live && { ...past.size(live), pods: runningPods(live) },
      was: was && past.size(was),
      unread: cluster && found === undefined,
    };
  });

  const unknown = (what: string): Fit => ({
    fits: 'unknown',
    reason: cluster ? `${what} could not be read` : 'no cluster was asked',
  });
  const byNamespace = groupBy(plans, ({ workload }) => workload.namespace);
  const judges = new Map(
    [...byNamespace].map(([name, group]) => {
      const { quotas, complete } = next.quotasIn(name);
      const isUnread = quotas.length > 0 && group.some(({ unread }) => unread);
      const running = group.flatMap((plan) => plan.running ?? []);
      const fit = quotaFit(quotas, group, running);
      const judge = (fleet: Fleet, pods: number): Fit => {
        if (isUnread) return unknown('what these workloads hold now');
        const result = fit(fleet, pods);
        return result.fits === 'yes' && !complete ? unknown("the namespace's quota") : result;
      };
      return [name, judge];
    }),
  );

  return {
    workloads: plans.map((plan) => {
      const { workload, pod, written, overcommit, autoscaler, pods: replicas } = plan;
      const { surge, unavailable } = rollingLimitsOf(workload, replicas);
      const load = (pods: number): Load => ({
        pods,
        requests: each((resource) => pods * pod.requests[resource]),
        quota: judges.get(workload.namespace)?.(plan, pods) ?? unknown("the namespace's quota"),
        nodes: nodes?.fit(plan, pods) ?? unknown('the nodes'),
      });
      const figures = {
        object: nameOf(workload.object),
        namespace: workload.namespace,
        qos: pod.qos,
        requests: pod.requests,
        replicas,
        least: replicas - unavailable,
        ...(workload.type === 'DaemonSet.apps' && !nodes && { perNode: true as const }),
        peak: load(replicas + surge),
        atMaximum: autoscaler && load(autoscaler.most),
        overcommit: overcommit && { ...overcommit, written: { qos: written.qos, requests: written.requests } },
        triggers: triggersOf(plan, plan.was, replicas),
      };
      return { ...figures, remarks: remarksOn(figures) };
    }),
  };
}

function steadyPods(workload: Workload, live: Workload | undefined, autoscaler: Autoscaler | undefined): number {
  if (!autoscaler) return replicasOf(workload);
  return Math.min(autoscaler.most, Math.max(autoscaler.least, replicasOf(live ?? workload)));
}

function runningPods({ object, type }: Workload): number {
  const status = Field.of(object).at('status');
  if (type === 'Pod') return ['Succeeded', 'Failed'].includes(status.at('phase').text ?? '') ? 0 : 1;
  const active = status.at('active');
  return (
    status.at('replicas').number ?? status.at('currentNumberScheduled').number ?? active.number ?? active.items.length
  );
}

function triggersOf({ pod, autoscaler }: Sized, was: Sized | undefined, pods: number): Trigger[] {
  return (autoscaler?.utilizations ?? []).flatMap(({ resource, container, percent }) => {
    const request = requestFor(pod, resource, container);
    if (!autoscaler || !request || percent <= 0) return [];
    const oldPercent =
      was?.autoscaler?.utilizations.find((old) => old.resource === resource && old.container === container)?.percent ??
      percent;
    const oldRequest = was && requestFor(was.pod, resource, container);
    const before = oldRequest && {
      at: (oldRequest * oldPercent) / 100,
      pods,
      podsWanted: Math.ceil((pods * oldRequest * oldPercent) / (request * percent)),
    };
    const at = (request * percent) / 100;
    return { autoscaler: nameOf(autoscaler.object), resource, container, percent, at, before: before || undefined };
  });
}
