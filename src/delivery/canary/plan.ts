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
import { type Change, refOfChange } from '../change.js';
import type { Target } from '../target.js';
import { canaryOf, configurationOf, copyOf, isCanaryOf, ownPodsOf, podsAt } from './objects.js';
import { obstacleOf, ofKind, routesToPodsOf, type Situation } from './obstacles.js';

export type Canary = {
  /** The Deployment that it is for, as `Deployment/name`. */
  of: string;
  deployment: KubeObject;
  copies: KubeObject[];
  /** The live Deployment's, and the selector of its pods. */
  replicas: number;
  oldPods: string;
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

/** A canary for each Deployment whose pods change, or the reason why it gets none. `objects` are all of the release. */
export async function planCanaries(
  { changes, objects, stages }: { changes: Change[]; objects: KubeObject[]; stages: CanaryStage[] },
  target: Target,
): Promise<{ canaries: Canary[]; skipped: string[] }> {
  const { cluster, release } = target;
  const canaries: Canary[] = [];
  const skipped: string[] = [];
  const running: Situation['others'] = [];
  const surroundings = new Map<string, KubeObject[]>();
  for (const change of changes.filter((one) => !one.hook && (one.action === 'create' || changesPods(one)))) {
    const { namespace = release.namespace, object } = change;
    const [workload] = workloadsOf(object ? [object] : [], namespace);
    if (!workload || !/^(Deployment|StatefulSet|DaemonSet)\.apps$/.test(workload.type)) continue;
    const isDeployment = workload.type === 'Deployment.apps';
    const live = isDeployment && change.action === 'update' && (await cluster.get(refOfChange(change), target));
    if (!live) {
      skipped.push(`${nameOf(change)}: ${isDeployment ? 'this is its first release' : 'only a Deployment gets one'}`);
      continue;
    }
    const near = surroundings.get(namespace) ?? (await readSurroundings(namespace, objects, target));
    surroundings.set(namespace, near);
    const situation: Situation = {
      ...{ workload, live, objects, around: [...near, ...(await readClaims(workload, target))] },
      changes: changes.filter((one) => (one.namespace ?? namespace) === namespace),
      pods: Math.max(...stages.map((stage) => podsAt(stage, Number(replicasOf(live))))),
      others: running.filter((one) => one.workload.namespace === namespace),
    };
    const canary = canaryIn(situation, target);
    const obstacle = obstacleOf(situation) ?? (await nameTaken(canary, objects, target));
    if (obstacle) skipped.push(`${nameOf(change)}: ${obstacle}`);
    else {
      canaries.push(canary);
      running.push(situation);
    }
  }
  return { canaries, skipped };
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
