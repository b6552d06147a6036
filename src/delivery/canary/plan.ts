import type { CanaryStage } from '../../config/project.js';
import { type Access, ignoreForbidden } from '../../kubernetes/cluster.js';
import { Field } from '../../kubernetes/objects/field.js';
import {
  groupOf,
  type KubeObject,
  keyOf,
  nameOf,
  type ObjectRef,
  refOf,
  typeOf,
} from '../../kubernetes/objects/object.js';
import { podTemplateOf, replicasOf } from '../../kubernetes/objects/pods.js';
import { requirementsOf, satisfies } from '../../kubernetes/objects/selector.js';
import { type Service, selectorOf } from '../../kubernetes/objects/status.js';
import { type Workload, workloadsOf } from '../../lint/capacity/workload.js';
import { templateHash } from '../../rollout/subject.js';
import type { Failure } from '../../system/errors.js';
import { count, someOf } from '../../system/quantities.js';
import { type Change, refOfChange } from '../change.js';
import type { Target } from '../target.js';
import { canaryOf, configurationOf, copyOf, isCanaryOf, ownPodsOf, podsAt } from './objects.js';
import { obstacleOf, ofKind, routesToPodsOf, type Situation } from './obstacles.js';
import { type Demand, lackOfRoom } from './quota.js';

export type Canary = {
  /** The Deployment that it is for, as `Deployment/name`. */
  of: string;
  deployment: KubeObject;
  copies: KubeObject[];
  /** The live Deployment's, and the selector of its pods. */
  replicas: number;
  oldPods: string;
  /** What the quotas have room for. */
  mostPods?: number;
  /** The live Services that will send it requests. */
  services: string[];
  /** Labels without which none of them selects a pod. Absent where a pod cannot do without them. */
  withheld?: string[];
  notes: string[];
};

const SURROUNDINGS = [
  { apiVersion: 'v1', kind: 'Service' },
  { apiVersion: 'v1', kind: 'ResourceQuota' },
  { apiVersion: 'v1', kind: 'LimitRange' },
  { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy' },
];

export const changesPods = ({ action, before, after, object }: Change) =>
  action === 'update' && before && object && templateHash(before) !== templateHash(after ?? object);

/** Each once, with the copies first. */
export const objectsOf = (canaries: readonly Canary[]) => [
  ...new Map(canaries.flatMap(({ copies }) => copies.map((copy) => [keyOf(copy), copy]))).values(),
  ...canaries.map(({ deployment }) => deployment),
];

export const accessToRun = (canaries: readonly Canary[]): Access[] =>
  objectsOf(canaries).flatMap((object) =>
    ['get', 'create', 'patch', 'delete'].map((verb) => ({
      ...{ verb, group: groupOf(object), resource: `${object.kind.toLowerCase()}s` },
      namespace: object.metadata.namespace,
    })),
  );

type Release = {
  changes: Change[];
  /** All of the release. */
  objects: KubeObject[];
  stages: CanaryStage[];
  /** The objects of this run's earlier canary. */
  earlier?: ObjectRef[];
};

/** Each line names a workload and a reason. `needless` ones have no running pods to protect. */
type Planned = { canaries: Canary[]; needless: string[]; blocked: string[]; capped: string[] };

/** A canary for each Deployment whose pods change, or the reason why it gets none. */
export async function planCanaries(
  { changes, objects, stages, earlier = [] }: Release,
  target: Target,
): Promise<Planned> {
  const { cluster, release } = target;
  const planned: Planned = { canaries: [], needless: [], blocked: [], capped: [] };
  const standing = (await Promise.all(earlier.map((ref) => readIfAllowed(ref, target)))).flatMap((one) => one ?? []);
  const demands = new Map<Canary, Demand>();
  const lackFor = (canary: Canary, demand: Demand) => {
    const { namespace } = demand.workload;
    return lackOfRoom(
      [...new Map(demands).set(canary, demand).values()].filter(({ workload }) => workload.namespace === namespace),
      standing.filter(({ metadata }) => metadata.namespace === namespace),
    );
  };
  const surroundings = new Map<string, KubeObject[]>();
  for (const change of changes.filter((one) => !one.hook && (one.action === 'create' || changesPods(one)))) {
    const { namespace = release.namespace, object } = change;
    const [workload] = workloadsOf(object ? [object] : [], namespace);
    if (!workload || !/^(Deployment|StatefulSet|DaemonSet)\.apps$/.test(workload.type)) continue;
    const live = change.action === 'update' && (await cluster.get(refOfChange(change), target));
    if (!live || replicasOf(live) === 0 || replicasOf(workload.object) === 0) {
      planned.needless.push(`${nameOf(change)}: ${live ? 'it is scaled to zero' : 'this is its first release'}`);
      continue;
    }
    if (workload.type !== 'Deployment.apps') {
      planned.blocked.push(`${nameOf(change)}: only a Deployment gets one`);
      continue;
    }
    const near = surroundings.get(namespace) ?? (await readSurroundings(namespace, objects, target));
    surroundings.set(namespace, near);
    const situation: Situation = {
      ...{ workload, live, objects, around: [...near, ...(await readClaims(workload, target))] },
      changes: changes.filter((one) => (one.namespace ?? namespace) === namespace),
    };
    const canary = canaryIn(situation, target);
    const demand = { ...situation, copies: canary.copies, pods: 1 };
    const lack = lackFor(canary, demand);
    const obstacle =
      obstacleOf(situation) ??
      (await nameTaken(canary, objects, target)) ??
      (lack && `there is no room for it beside the rollout: ${lack}`);
    if (obstacle) planned.blocked.push(`${nameOf(change)}: ${obstacle}`);
    else demands.set(canary, demand);
  }
  // Each has one pod before any gets more.
  for (const [canary, demand] of demands) {
    const wanted = Math.max(...stages.map((stage) => podsAt(stage, canary.replicas)));
    const lackAt = (pods: number) => lackFor(canary, { ...demand, pods });
    const lack = lackAt(wanted);
    if (!lack) demand.pods = wanted;
    else {
      while (demand.pods < wanted && !lackAt(demand.pods + 1)) demand.pods++;
      planned.capped.push(`${canary.of} gets ${count(demand.pods, 'pod')} at most, not ${wanted}: ${lack}`);
    }
    planned.canaries.push({ ...canary, mostPods: demand.pods });
  }
  return planned;
}

/** For an environment with `unchecked: fail`. */
export function refusalOf(blocked: readonly string[]): Failure | undefined {
  if (blocked.length === 0) return undefined;
  return {
    reason: 'Unchecked',
    message: `the environment has unchecked: fail, and there can be no canary for ${someOf(blocked, 3)}`,
    remedy: 'Remove the obstacle. To release without a canary, set unchecked: allow or canary: [] in ship.yaml.',
  };
}

function canaryIn({ workload, live, changes, objects, around }: Situation, { release }: Target): Canary {
  const placed = (object: KubeObject) => ({
    ...object,
    metadata: { ...object.metadata, namespace: workload.namespace },
  });
  const references = configurationOf(workload.object).map(({ reference }) => reference);
  const changed = changes.flatMap(({ object }) =>
    object && /^(ConfigMap|Secret)$/.test(typeOf(object)) && references.includes(nameOf(object)) ? placed(object) : [],
  );
  const services = ofKind(around, 'Service').filter((service) => routesToPodsOf(service, workload.object));
  const budgets = ofKind(objects, 'PodDisruptionBudget').filter((budget) => {
    const spec = Field.of(budget).at('spec');
    return spec.at('minAvailable').number && satisfies(workload.labels, requirementsOf(spec.at('selector')));
  });
  return {
    of: nameOf(live),
    deployment: canaryOf(placed(workload.object), changed, release),
    copies: changed.map((object) => copyOf(object, release)),
    replicas: Number(replicasOf(live)),
    oldPods: ownPodsOf(live),
    services: services.map(({ metadata }) => metadata.name),
    withheld: labelsToWithhold(workload.object, services, ofKind([...around, ...objects], 'NetworkPolicy')),
    notes: budgets.map((budget) => `${nameOf(budget)} counts its pods towards minAvailable`),
  };
}

/** One label of each Service's selector, which no network policy goes by and the pod does not read. */
export function labelsToWithhold(workload: KubeObject, services: KubeObject[], policies: KubeObject[]) {
  const [rules, pod] = [
    JSON.stringify(policies.map(({ spec }) => spec)),
    JSON.stringify(podTemplateOf(workload)?.spec),
  ];
  const isSpare = (key: string) => !rules.includes(`"${key}"`) && !pod.includes(`metadata.labels['${key}']`);
  const keys = services.map((service) => Object.keys(selectorOf(service as Service) ?? {}).find(isSpare));
  return keys.every((key) => key !== undefined) ? [...new Set(keys)] : undefined;
}

/** Where this user may not list a kind, the release's own objects are all that is known. */
async function readSurroundings(namespace: string, objects: KubeObject[], target: Target): Promise<KubeObject[]> {
  const lists = SURROUNDINGS.map(async (type) => {
    const listed = await target.cluster.list({ ...type, namespace }, target).catch(ignoreForbidden);
    return listed ?? (type.kind === 'Service' ? ofKind(objects, type.kind) : []);
  });
  return (await Promise.all(lists)).flat();
}

async function readClaims({ pod, namespace }: Workload, target: Target): Promise<KubeObject[]> {
  const names = pod.at('volumes').items.flatMap((volume) => volume.at('persistentVolumeClaim', 'claimName').text ?? []);
  const refs = names.map((name) => ({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name }));
  return (await Promise.all(refs.map((ref) => readIfAllowed(ref, target)))).filter((claim) => claim !== undefined);
}

async function nameTaken(canary: Canary, objects: KubeObject[], target: Target): Promise<string | undefined> {
  for (const object of objectsOf([canary])) {
    const live = await readIfAllowed(refOf(object), target);
    if ((live && !isCanaryOf(live, target.release)) || objects.some((one) => nameOf(one) === nameOf(object)))
      return `the name ${nameOf(object)} is taken`;
  }
  return undefined;
}

const readIfAllowed = (ref: ObjectRef, { cluster, signal }: Target) =>
  cluster.get(ref, { signal }).catch(ignoreForbidden);
