import { canaryName } from '../../delivery/canary/objects.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf, type ObjectRef, typeOf } from '../../kubernetes/objects/object.js';
import {
  holds,
  isActive,
  type Pod,
  type Service,
  selectorOf,
  selects,
  timeOf,
} from '../../kubernetes/objects/status.js';
import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import type { ReadContext } from '../../tasks/context.js';
import { releaseObjectsOf } from '../../tasks/release-objects.js';
import { describeCanary, findCanaries } from './canaries.js';
import { findTargets, type Target } from './targets.js';

/** Some pods, told by what they belong to, so that those which are yet to come count too. */
export type PodSet = { namespaces: string[]; has(pod: Pod): boolean };

/** The pod, its owners and theirs, as `Kind/name`. A controller names what it makes after itself, so no other object is read. */
export function ownersOf(pod: KubeObject): string[] {
  const { labels = {}, ownerReferences = [] } = pod.metadata;
  const above = (kind: string, name: string, ending: string | undefined) =>
    ending && name.endsWith(`-${ending}`) ? [`${kind}/${name.slice(0, -ending.length - 1)}`] : [];
  return [
    nameOf(pod),
    ...ownerReferences.flatMap(({ kind, name }) => [
      `${kind}/${name}`,
      ...(kind === 'ReplicaSet' ? above('Deployment', name, labels['pod-template-hash']) : []),
      ...(kind === 'ReplicaSet' ? above('Rollout', name, labels['rollouts-pod-template-hash']) : []),
      ...(kind === 'Job' ? above('CronJob', name, /\d{8,}$/.exec(name)?.[0]) : []),
    ]),
  ];
}

export function podsOf(owners: readonly ObjectRef[], home: string): PodSet {
  const keys = new Set(owners.map((owner) => `${owner.namespace ?? home} ${nameOf(owner)}`));
  const workloads = owners.filter(({ apiVersion, kind }) => apiVersion !== 'v1' || /^(Pod|Repl)/.test(kind));
  return {
    namespaces: [
      ...new Set(
        workloads
          .filter(({ apiVersion }) => !apiVersion.includes('.k8s.io/'))
          .map(({ namespace }) => namespace ?? home),
      ),
    ],
    has: (pod) => ownersOf(pod).some((owner) => keys.has(`${pod.metadata.namespace} ${owner}`)),
  };
}

export const isService = (ref: { apiVersion: string; kind: string }) => typeOf(ref) === 'Service';

export function podsBehind(service: Service): PodSet {
  const [{ namespace = '' }, selector] = [service.metadata, selectorOf(service)];
  const has = ({ metadata }: Pod) =>
    metadata.namespace === namespace && Boolean(selector && selects(selector, metadata.labels));
  return { namespaces: [namespace], has };
}

/** Those of `targets`, or with none, of the release. With `canaries`, also those of their canaries, and a warning. */
export async function findPods(targets: Target[], context: ReadContext, { canaries = false } = {}): Promise<PodSet> {
  const withCanaries = async (owners: ObjectRef[]) => {
    const names = owners.map(({ name }) => canaryName(name));
    const found = (canaries ? await findCanaries(owners, context) : []).filter(({ ref }) => names.includes(ref.name));
    for (const canary of found) context.warn(describeCanary(canary));
    return podsOf([...owners, ...found.map(({ ref }) => ref)], await context.namespace());
  };
  if (targets.length === 0) return withCanaries((await releaseObjectsOf(context)).subjects);
  const [cluster, home] = await Promise.all([context.cluster(), context.namespace()]);
  const refs = await findTargets(cluster, home, targets, context);
  const services = await Promise.all(refs.filter(isService).map((ref) => cluster.get(ref, context)));
  const sets = [await withCanaries(refs), ...services.flatMap((service) => (service ? podsBehind(service) : []))];
  return { namespaces: [home], has: (pod) => sets.some((set) => set.has(pod)) };
}

export async function listPods({ namespaces, has }: PodSet, cluster: ClusterReader, { signal }: Call): Promise<Pod[]> {
  const keep = (pod: KubeObject) => (has(pod) ? pod : undefined);
  const lists = namespaces.map((namespace) =>
    cluster.list({ apiVersion: 'v1', kind: 'Pod', namespace }, { signal, keep }),
  );
  return (await Promise.all(lists)).flat();
}

/** The newest that is ready. One that was asked for by name need only run. `what` stands for them all. */
export function readyPod(pods: Pod[], targets: Target[], what: string, environment: string): Pod {
  const newest = pods.toSorted((a, b) => timeOf(b.metadata.creationTimestamp) - timeOf(a.metadata.creationTimestamp));
  const running = newest.filter((pod) => pod.status?.containerStatuses?.some(({ state }) => state?.running));
  const isNamed = targets.some(({ kind }) => kind === 'Pod');
  const chosen = running.find((pod) => isNamed || (isActive(pod) && holds(pod, 'Ready')));
  if (chosen) return chosen;
  const unready = running.find(isActive);
  throw new ShipError({
    reason: 'NoReadyPod',
    message: isNamed ? `${what} is not running` : `${what} has no ${pods.length > 0 ? 'ready ' : ''}pod`,
    remedy: `See why with: ship diagnose ${environment}${unready ? `\nTo use one that is not ready, name it: ${nameOf(unready)}` : ''}`,
  });
}
