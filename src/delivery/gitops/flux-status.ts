import { type KubeObject, nameOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import { type Condition, conditionOf, holds } from '../../kubernetes/objects/status.js';
import { short } from '../../system/quantities.js';
import type { Progress, Question, Request } from './application.js';
import { isPassing } from './application.js';

export type Reference = { apiVersion?: string; kind?: string; name?: string; namespace?: string };

/** A ConfigMap or Secret. */
export type DataReference = {
  kind?: string;
  name?: string;
  optional?: boolean;
  valuesKey?: string;
  targetPath?: string;
};

/** A source, a Kustomization or a HelmRelease. */
export type FluxObject = KubeObject & {
  spec?: {
    suspend?: boolean;
    kubeConfig?: unknown;
    targetNamespace?: string;
    sourceRef?: Reference;
    ref?: { branch?: string; name?: string; tag?: string; semver?: string; commit?: string };
    wait?: boolean;
    healthChecks?: unknown[];
    releaseName?: string;
    values?: Record<string, unknown>;
    valuesFrom?: DataReference[];
    postBuild?: { substitute?: Record<string, string>; substituteFrom?: DataReference[] };
    url?: string;
    path?: string;
    verify?: { mode?: string };
    namePrefix?: string;
    nameSuffix?: string;
    images?: unknown[];
    patches?: unknown[];
    upgrade?: { disableWait?: boolean };
    chart?: { spec?: { chart?: string; valuesFiles?: string[]; reconcileStrategy?: string; sourceRef?: Reference } };
  };
  status?: {
    artifact?: { revision?: string; metadata?: Record<string, string> };
    observedGeneration?: number;
    inventory?: { entries?: { id?: string }[] };
    lastAppliedRevision?: string;
    lastAppliedOriginRevision?: string;
    lastAttemptedRevision?: string;
    lastAttemptedGeneration?: number;
    lastHandledReconcileAt?: string;
  };
};

/** `object` is absent where ship may not read it. `upstream` is the source that an ArtifactGenerator makes it from. */
export type Source = { ref: ObjectRef; object?: FluxObject; upstream?: ObjectRef };

const REQUESTED = 'reconcile.fluxcd.io/requestedAt';
const ORIGIN = 'org.opencontainers.image.revision';
const BUILD_ERRORS = ['BuildFailed', 'ReconciliationFailed', 'PruneFailed'];
const PASSING = ['DependencyNotReady', 'SourceNotReady', 'ArtifactFailed', 'HealthCheckCanceled'];

/** The commit in `main@sha1:…`, in the older `main/…`, or in a chart's version `1.2.3+…`. */
export function commitIn(revision = ''): string | undefined {
  const [, whole, prefix] = /(?:sha1:|\/)([0-9a-f]{40})$|\+([0-9a-f]{12})(?:\.\d+)?$/.exec(revision) ?? [];
  return whole ?? prefix;
}

export function appliedBy({ status = {} }: FluxObject): string | undefined {
  return commitIn(status.lastAppliedOriginRevision) ?? commitIn(status.lastAppliedRevision);
}

export async function assessKustomization(object: FluxObject, source: Source, question: Question): Promise<Progress> {
  const { lastAttemptedRevision: attempt = '' } = object.status ?? {};
  const artifact = source.object?.status?.artifact;
  const attempted = commitIn(attempt) ?? (artifact?.revision === attempt ? fetchedBy(source) : undefined);
  const [isApplied, isAttempted] = await Promise.all([appliedBy(object), attempted].map((at) => question.reached(at)));
  const [ready, healthy] = [conditionOf(object, 'Ready'), conditionOf(object, 'Healthy')];
  const error = ready?.status === 'False' ? ready : undefined;
  const isChecking = healthy?.status === 'Unknown' && !error;

  if (isAttempted && error?.reason === 'HealthCheckFailed' && question.unseen) return failed(object, error, 'ready');
  if (isApplied) {
    // An id is NAMESPACE_NAME_GROUP_KIND.
    const objects = object.status?.inventory?.entries?.map(({ id = '' }) =>
      id.replace(/^[^_]*_(.*)_[^_]*_(\w+)$/, '$2/$1'),
    );
    const checks = object.spec?.wait || Boolean(object.spec?.healthChecks?.length);
    return { stage: 'done', summary: checks ? 'applied, and healthy' : 'applied', unchecked: !checks, objects };
  }
  if (!isAttempted) return { ...(await behind(source, question, error)), queued: isChecking };
  if (error && isPassing(error.message) && error.reason !== 'HealthCheckFailed')
    return {
      stage: 'applying',
      summary: error.message ?? '',
      request: { ...reconciliationOf(refOf(object)), repeated: true },
    };
  if (error && BUILD_ERRORS.includes(error.reason ?? '')) return failed(object, error);
  // Health is checked after the apply, and may be that of other services. Ship's own verdict needs no more.
  const isPastApply = error?.reason === 'HealthCheckFailed' || (isChecking && healthy.message?.includes(attempt));
  if (isPastApply && !question.unseen) return { stage: 'done', summary: 'applied' };
  return { stage: 'applying', summary: (error ?? conditionOf(object, 'Reconciling'))?.message ?? 'applying' };
}

/** For a chart that comes from Git, whose version then names the commit. Undefined once the controller has it. */
export async function assessChartSource(object: FluxObject, source: Source, question: Question) {
  if (await question.reached(commitIn(object.status?.lastAttemptedRevision))) return undefined;
  const ready = conditionOf(object, 'Ready');
  const progress = await behind(source, question, ready?.status === 'False' ? ready : undefined);
  return { ...progress, queued: ready?.status === 'Unknown' && holds(object, 'Reconciling') };
}

/** A HelmRelease names no commit. It is judged by its generation, once its spec is known to be the commit's. */
export function assessHelmRelease(object: FluxObject, { asked, denied }: Question): Progress {
  const { generation = 0, annotations } = object.metadata;
  const { lastAttemptedGeneration = 0, observedGeneration = 0, lastHandledReconcileAt } = object.status ?? {};
  const ready = conditionOf(object, 'Ready');
  const isBusy = ready?.status === 'Unknown' && holds(object, 'Reconciling');
  const summary = `${nameOf(object)}: ${ready?.message ?? 'not reconciled yet'}`;
  if (object.spec?.suspend) return { stage: 'behind', summary: `${nameOf(object)} is suspended` };
  const isCurrent = (ready?.observedGeneration ?? observedGeneration) >= generation;
  if (!isCurrent && lastAttemptedGeneration < generation) return { stage: 'behind', summary, queued: isBusy };
  if (!isCurrent || isBusy) return { stage: 'applying', summary };

  // Values that come from a ConfigMap change no generation.
  if (object.spec?.valuesFrom?.length) {
    const request = reconciliationOf(refOf(object));
    if (!asked.has(request.name) && !denied.has(request.name)) return { stage: 'applying', summary, request };
    if (annotations?.[REQUESTED] !== lastHandledReconcileAt) return { stage: 'applying', summary };
  }
  if (ready?.status === 'True')
    return { stage: 'done', summary: 'released', unchecked: object.spec?.upgrade?.disableWait };
  const hasFailed = ready?.status === 'False' && !PASSING.includes(ready.reason ?? '');
  return hasFailed ? helmFailure(object, ready) : { stage: 'applying', summary };
}

// After Flux's own rollback, Ready tells only of that.
function helmFailure(object: FluxObject, ready: Condition): Progress {
  const released = conditionOf(object, 'Released');
  return failed(object, released?.status === 'False' ? released : ready);
}

export function fetchedBy({ object }: Source): string | undefined {
  const artifact = object?.status?.artifact;
  return commitIn(artifact?.metadata?.[ORIGIN]) ?? commitIn(artifact?.revision);
}

async function behind(source: Source, { reached }: Question, error?: Condition): Promise<Progress> {
  const fetched = fetchedBy(source);
  if (await reached(fetched))
    return { stage: 'behind', summary: error?.message ?? 'it has the commit, but has not begun on it' };
  const ready = conditionOf(source.object, 'Ready');
  const state =
    ready?.status === 'False'
      ? `cannot fetch: ${ready.message}`
      : fetched
        ? `is still at ${short(fetched)}`
        : 'has not brought the commit';
  const request = { ...reconciliationOf(source.upstream ?? source.ref), repeated: true };
  return { stage: 'behind', summary: `${nameOf(source.ref)} ${state}`, request };
}

function reconciliationOf(ref: ObjectRef): Request {
  const patch = { metadata: { annotations: { [REQUESTED]: new Date().toISOString() } } };
  return { name: `reconciliation of ${nameOf(ref)}`, ref, patch };
}

function failed(
  object: FluxObject,
  { reason = 'NotReady', message = reason }: Condition,
  stage = 'admitted',
): Progress {
  const remedy = `Fix what the message names. For more, see: flux events -n ${object.metadata.namespace} --for ${nameOf(object)}`;
  return { stage: 'applying', summary: message, failure: { stage, reason, object: nameOf(object), message, remedy } };
}
