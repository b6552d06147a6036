import { Field } from '../../kubernetes/objects/field.js';
import { dueOn, hookOf, inPhase } from '../../kubernetes/objects/hooks.js';
import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import { isJob, podTemplateOf } from '../../kubernetes/objects/pods.js';
import { requirementsOf, satisfies } from '../../kubernetes/objects/selector.js';
import { type Service, selectorOf, selects } from '../../kubernetes/objects/status.js';
import type { Workload } from '../../lint/capacity/workload.js';
import { referenceTo } from '../../manifests/checksum.js';
import { canonicalJson, valueAt } from '../../system/data.js';
import type { Change } from '../change.js';
import { configurationOf } from './objects.js';

/** A changed Deployment, and what surrounds it. */
export type Situation = {
  workload: Workload;
  live: KubeObject;
  /** The release's, which are yet to be applied: in this namespace, or in none. */
  changes: Change[];
  /** All of the release. */
  objects: KubeObject[];
  /** Live Services, quotas, limit ranges and network policies, and the claims that it mounts. */
  around: KubeObject[];
};

const SINGLE_DISKS = [
  'awsElasticBlockStore',
  'azureDisk',
  'cinder',
  'fc',
  'gcePersistentDisk',
  'iscsi',
  'rbd',
  'vsphereVolume',
];

export const ofKind = (objects: readonly KubeObject[], kind: string) => objects.filter((one) => one.kind === kind);

export function routesToPodsOf(service: KubeObject | undefined, workload: KubeObject): boolean {
  const selector = service && selectorOf(service as Service);
  return selector !== undefined && selects(selector, podTemplateOf(workload)?.metadata?.labels);
}

/** Why a canary would not be safe, or would fail for want of the rest of the release. */
export function obstacleOf(situation: Situation): string | undefined {
  for (const find of [ownSettings, heldVolume, heldNode, changedService, awaited]) {
    const found = find(situation);
    if (found) return found;
  }
  return undefined;
}

function ownSettings({ workload: { spec } }: Situation) {
  if (spec.at('paused').value === true) return 'it is paused';
  return (
    spec.at('strategy', 'type').text === 'Recreate' && 'its strategy is Recreate, so old and new pods must not overlap'
  );
}

function heldVolume({ workload: { pod }, around }: Situation) {
  for (const volume of pod.at('volumes').items) {
    const name = volume.at('persistentVolumeClaim', 'claimName').text;
    const claim = ofKind(around, 'PersistentVolumeClaim').find(({ metadata }) => metadata.name === name);
    if (name && !claim) return `PersistentVolumeClaim/${name} is not there yet, or cannot be read`;
    const isShared = /Many/.test(String(valueAt(claim, ['spec', 'accessModes'])));
    if ((claim && !isShared) || SINGLE_DISKS.some((type) => volume.at(type).present))
      return `only one pod or node can hold its volume ${volume.at('name').text}`;
  }
  return undefined;
}

/** The canary would take the node that the rollout's first pod needs. */
function heldNode({ workload: { pod, containers, labels } }: Situation) {
  const hasHostPort = containers.some((one) => one.at('ports').items.some((port) => port.at('hostPort').number));
  if (hasHostPort || pod.at('hostNetwork').value === true) return 'its pods use host ports, so each takes a node';
  const terms = pod.at('affinity', 'podAntiAffinity', 'requiredDuringSchedulingIgnoredDuringExecution').items;
  const repels = (term: Field) =>
    term.at('labelSelector').present &&
    !term.at('matchLabelKeys').items.some(({ text }) => text === 'pod-template-hash') &&
    satisfies(labels, requirementsOf(term.at('labelSelector')));
  return terms.some(repels) && 'its pods have a required anti-affinity to each other, so each takes a node or zone';
}

function changedService({ workload: { object }, changes, around }: Situation) {
  const routing = (service: KubeObject) => {
    const spec = Field.of(service).at('spec');
    const ports = spec
      .at('ports')
      .items.map((port) => [port.at('port').value, port.at('targetPort').value || port.at('port').value]);
    return canonicalJson([spec.at('selector').value, ports]);
  };
  for (const live of ofKind(around, 'Service')) {
    const next = changes.find((change) => nameOf(change) === nameOf(live))?.object;
    if (next && [live, next].some((one) => routesToPodsOf(one, object)) && routing(live) !== routing(next))
      return `${nameOf(live)} gets another selector or other ports in this release`;
  }
  return undefined;
}

/** What the new pods may need, and get only with the apply. */
function awaited({ workload: { object, pod }, changes, objects }: Situation) {
  const hook = objects.find((one) => {
    const due = dueOn(hookOf(one), 'upgrade');
    return due?.life === 'task' && (inPhase(due, 'pre') ?? inPhase(due, 'sync'));
  });
  if (hook) return `its pods may need the hook ${nameOf(hook)}, which runs only with the apply`;

  const references = configurationOf(object).map(({ reference }) => reference);
  const account = pod.at('serviceAccountName').text;
  const settings = JSON.stringify([
    pod.at('containers').value,
    pod.at('initContainers').value,
    objects.flatMap((one) => (one.kind === 'ConfigMap' && references.includes(nameOf(one)) ? [one.data] : [])),
  ]);
  const words = new Set(settings.replaceAll('\\n', ' ').match(/[a-z0-9-]+/g));
  const isNeeded = (change: Change) => {
    const { action, kind, name, object: next } = change;
    if (!next || kind === 'ConfigMap' || kind === 'Secret') return false;
    if (
      references.includes(referenceTo(next) ?? `Secret/${action === 'create' && valueAt(next, ['spec', 'secretName'])}`)
    )
      return true;
    if (isJob(next)) return !hookOf(next);
    if (/^(Cluster)?Role(Binding)?$|^CustomResourceDefinition$/.test(kind))
      return account !== undefined && differs(change);
    if (kind === 'NetworkPolicy') return differs(change);
    if (action !== 'create') return false;
    if (kind === 'Service') return words.has(name) && !routesToPodsOf(next, object);
    const field = {
      ServiceAccount: 'serviceAccountName',
      PriorityClass: 'priorityClassName',
      RuntimeClass: 'runtimeClassName',
    }[kind];
    return field !== undefined && pod.at(field).text === name;
  };
  const needed = changes.find(isNeeded);
  return needed && `its pods may need ${nameOf(needed)}, which comes only with the apply`;
}

/** A chart's version is a label of every object, and changes nothing for a pod. */
function differs({ before, after, object }: Change): boolean {
  const content = (one?: KubeObject) => canonicalJson({ ...one, metadata: undefined });
  return content(before) !== content(after ?? object);
}
