import { type ClusterReader, ignoreForbidden } from '../../kubernetes/cluster.js';
import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, nameOf, type ObjectRef } from '../../kubernetes/objects/object.js';
import { type Event, isActive, lastSeen, type Pod } from '../../kubernetes/objects/status.js';
import { amountsOf, type Resources } from '../../lint/capacity/resources.js';
import { groupBy } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
import { listPods, ownersOf, podsOf } from './pods.js';

/** The warnings of one reason that a workload and its pods had. `message` and `object` are the newest one's. */
export type WarningEvent = { object: string; reason: string; message: string; count: number; lastSeen: string };

/** CPU is in thousandths of a core, memory in bytes. `used` is the most that one of the pods uses. */
export type Usage = { object: string; container: string; pods: number } & Record<
  'used' | 'requests' | 'limits',
  Partial<Resources>
>;

const RECENT_MS = 3_600_000;
const MOST_EVENTS = 10;
// A metrics server that is down must not hold up the rest.
const METRICS_WAIT_MS = 3000;

/** Recent warning events, and use where the metrics API answers. What may not be read is left out. */
export async function eventsAndUsage(cluster: ClusterReader, subjects: ObjectRef[], home: string, { signal }: Call) {
  const set = podsOf(subjects, home);
  const listAll = async (
    namespaces: string[],
    query: { apiVersion: string; kind: string; fieldSelector?: string },
    call: Call,
  ) => (await Promise.all(namespaces.map((namespace) => cluster.list({ ...query, namespace }, call)))).flat();
  const namespaces = [...new Set(subjects.flatMap(({ namespace }) => namespace ?? []))];
  const [pods = [], events = [], metrics] = await Promise.all([
    listPods(set, cluster, { signal }).catch(ignoreForbidden),
    listAll(namespaces, { apiVersion: 'v1', kind: 'Event', fieldSelector: 'type=Warning' }, { signal }).catch(
      ignoreForbidden,
    ),
    listAll(
      set.namespaces,
      { apiVersion: 'metrics.k8s.io/v1beta1', kind: 'PodMetrics' },
      { signal: AbortSignal.timeout(METRICS_WAIT_MS) },
    ).catch(() => []),
  ]);
  return { events: warningsOf(events, subjects, pods, cluster.now()), usage: usageOf(metrics, pods) };
}

const workloadOf = (pod: Pod) => ownersOf(pod).at(-1) ?? '';

export function warningsOf(events: Event[], subjects: ObjectRef[], pods: Pod[], now: number): WarningEvent[] {
  const workloads = new Map([
    ...subjects.map((one) => [`${one.namespace} ${nameOf(one)}`, nameOf(one)] as const),
    ...pods.flatMap((pod) =>
      ownersOf(pod).map((owner) => [`${pod.metadata.namespace} ${owner}`, workloadOf(pod)] as const),
    ),
  ]);
  const ownerOf = ({ involvedObject: { kind, name = '', namespace } = {} }: Event) =>
    workloads.get(`${namespace} ${kind}/${name}`) ??
    // One that cannot make its pods has none to be known by.
    (kind === 'ReplicaSet' ? workloads.get(`${namespace} Deployment/${name.replace(/-[^-]+$/, '')}`) : undefined);
  const recent = events
    .filter((event) => ownerOf(event) && now - lastSeen(event) < RECENT_MS)
    .sort((a, b) => lastSeen(b) - lastSeen(a));
  return [...groupBy(recent, (event) => `${ownerOf(event)} ${event.reason}`).values()]
    .slice(0, MOST_EVENTS)
    .flatMap((group) =>
      group.slice(0, 1).map((newest) => ({
        object: `${newest.involvedObject?.kind}/${newest.involvedObject?.name}`,
        reason: newest.reason ?? '',
        message: newest.message ?? '',
        count: group.reduce((sum, { series, count }) => sum + (series?.count ?? count ?? 1), 0),
        lastSeen: new Date(lastSeen(newest)).toISOString(),
      })),
    );
}

export function usageOf(metrics: KubeObject[], pods: Pod[]): Usage[] {
  const idOf = ({ metadata }: KubeObject) => `${metadata.namespace}/${metadata.name}`;
  const measured = new Map(metrics.map((one) => [idOf(one), Field.of(one).at('containers').items]));
  const samples = pods.filter(isActive).flatMap((pod) =>
    ['initContainers', 'containers']
      .flatMap((list) => Field.of(pod).at('spec', list).items)
      .flatMap((spec) => {
        const container = spec.at('name').text ?? '';
        const used = measured.get(idOf(pod))?.find((one) => one.at('name').text === container);
        if (!used) return [];
        const [requests, limits] = [
          amountsOf(spec.at('resources', 'requests')),
          amountsOf(spec.at('resources', 'limits')),
        ];
        return [{ object: workloadOf(pod), container, used: amountsOf(used.at('usage')), requests, limits }];
      }),
  );
  return [...groupBy(samples, ({ object, container }) => `${object} ${container}`).values()].flatMap((group) => {
    const most = (resource: keyof Resources) => Math.max(...group.map(({ used }) => used[resource] ?? 0));
    return group
      .slice(0, 1)
      .map((one) => ({ ...one, pods: group.length, used: { cpu: most('cpu'), memory: most('memory') } }));
  });
}
