import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, typeOf } from '../../kubernetes/objects/object.js';
import { groupBy } from '../../system/data.js';
import { isSidecar, type Workload } from './workload.js';

/** In millicores and bytes. */
export type Resources = { cpu: number; memory: number };
export type Resource = keyof Resources;
export type Qos = 'Guaranteed' | 'Burstable' | 'BestEffort';

export const RESOURCES: readonly Resource[] = ['cpu', 'memory'];

type Demand = { requests: Partial<Resources>; limits: Partial<Resources> };

/** A pod's resources once admission has been through it. */
export type Admitted = {
  qos: Qos;
  /** What the scheduler and a quota count. */
  requests: Resources;
  limits: Resources;
  /** Set for the pod as a whole. */
  shared: Demand;
  containers: (Demand & { container: Field; runs: boolean })[];
};

export const each = (amountOf: (resource: Resource) => number): Resources => ({
  cpu: amountOf('cpu'),
  memory: amountOf('memory'),
});

/** Kubernetes rounds up. The first rounding drops the float's own error, as in 1.1 × 1000. */
export function amountOf({ quantity }: Field, resource: Resource): number | undefined {
  if (quantity === undefined) return undefined;
  const exact = resource === 'cpu' ? quantity * 1000 : quantity;
  return Number.isInteger(exact) ? exact : Math.ceil(Number(exact.toPrecision(15)));
}

export function amountsOf(map: Field): Partial<Resources> {
  const amounts: Partial<Resources> = {};
  for (const resource of RESOURCES) {
    const amount = amountOf(map.at(resource), resource);
    if (amount !== undefined) amounts[resource] = amount;
  }
  return amounts;
}

/** As `250m`, `2`, `512Mi` or `1.5Gi`. */
export function formatAmount(resource: Resource, amount: number): string {
  if (resource === 'cpu') return amount % 1000 === 0 ? String(amount / 1000) : `${Number(amount.toFixed(1))}m`;
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, amount)) / 10));
  return `${Number((amount / 1024 ** power).toFixed(2))}${['', 'Ki', 'Mi', 'Gi', 'Ti'][power]}`;
}

/** What each namespace's LimitRanges give a container that sets nothing. */
export function defaultsOf(objects: readonly KubeObject[], namespace: string): Map<string, Demand> {
  const ranges = objects.filter((object) => typeOf(object) === 'LimitRange');
  const defaults = new Map<string, Demand>();
  for (const [own, group] of groupBy(ranges, ({ metadata }) => metadata.namespace || namespace)) {
    const demand: Demand = { requests: {}, limits: {} };
    for (const item of group.flatMap((range) => Field.of(range).at('spec', 'limits').items)) {
      if (item.at('type').text !== 'Container') continue;
      const limits = { ...amountsOf(item.at('max')), ...amountsOf(item.at('default')) };
      Object.assign(demand.limits, limits);
      Object.assign(demand.requests, amountsOf(item.at('min')), limits, amountsOf(item.at('defaultRequest')));
    }
    defaults.set(own, demand);
  }
  return defaults;
}

/** In the API server's order: a limit stands in for a request, then the namespace's defaults, then overcommit. */
export function admit({ pod, containers: fields }: Workload, defaults?: Demand, ratios?: Resources): Admitted {
  const containers = fields.map((container) => {
    const written = demandOf(container);
    const limits = { ...defaults?.limits, ...written.limits };
    const requests = { ...defaults?.requests, ...written.limits, ...written.requests };
    for (const resource of RESOURCES) {
      const [limit, ratio] = [limits[resource], ratios?.[resource] ?? 1];
      if (limit !== undefined && ratio !== 1) requests[resource] = Math.trunc(limit * ratio);
    }
    return { container, runs: isSidecar(container) || container.path.at(-2) === 'containers', requests, limits };
  });
  const total = (side: keyof Demand, resource: Resource) => {
    let [running, highest] = [0, 0];
    for (const { runs, [side]: amounts } of containers) {
      highest = Math.max(highest, running + (amounts[resource] ?? 0));
      if (runs) running += amounts[resource] ?? 0;
    }
    return highest;
  };
  const shared = demandOf(pod);
  const overhead = amountsOf(pod.at('overhead'));
  const requests = each((name) => shared.requests[name] ?? (total('requests', name) || (shared.limits[name] ?? 0)));
  return {
    qos: qosOf(isSet(shared) ? [{ requests, limits: shared.limits }] : containers),
    requests: each((resource) => requests[resource] + (overhead[resource] ?? 0)),
    limits: each((resource) => shared.limits[resource] ?? total('limits', resource)),
    shared,
    containers,
  };
}

/** What an HPA's percentage is of. Undefined where a container lacks the request, and the HPA cannot work. */
export function requestFor(pod: Admitted, resource: Resource, name?: string): number | undefined {
  if (!name && (pod.shared.requests[resource] ?? pod.shared.limits[resource])) return pod.requests[resource];
  const amounts = pod.containers
    .filter(({ container, runs }) => runs && (!name || container.at('name').text === name))
    .map(({ requests }) => requests[resource] ?? Number.NaN);
  return amounts.reduce((sum, amount) => sum + amount, 0) || undefined;
}

export const isSet = ({ requests, limits }: Demand) => Object.keys({ ...requests, ...limits }).length > 0;

function demandOf(holder: Field): Demand {
  return {
    requests: amountsOf(holder.at('resources', 'requests')),
    limits: amountsOf(holder.at('resources', 'limits')),
  };
}

function qosOf(demands: readonly Demand[]): Qos {
  const all = (test: (request?: number, limit?: number) => boolean) =>
    demands.every(({ requests, limits }) => RESOURCES.every((resource) => test(requests[resource], limits[resource])));
  if (all((request, limit) => !request && !limit)) return 'BestEffort';
  return all((request, limit) => Boolean(limit) && request === limit) ? 'Guaranteed' : 'Burstable';
}
