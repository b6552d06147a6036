import type { Capabilities } from '../../config/project.js';
import { type KubeObject, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { timeOf } from '../../kubernetes/objects/status.js';
import { short, someOf } from '../../system/quantities.js';
import type { Progress, Question, Request } from './application.js';
import { isPassing } from './application.js';

type Revised = { revision?: string; revisions?: string[] };
type Health = { status?: string; message?: string };
export type ArgoSource = {
  repoURL?: string;
  targetRevision?: string;
  path?: string;
  ref?: string;
  chart?: string;
  plugin?: unknown;
  directory?: { recurse?: boolean; include?: string; exclude?: string };
  helm?: Capabilities & {
    releaseName?: string;
    valueFiles?: string[];
    values?: string;
    valuesObject?: Record<string, unknown>;
    parameters?: { name?: string; value?: string; forceString?: boolean }[];
  };
  kustomize?: Record<string, unknown> & {
    namespace?: string;
    images?: string[];
    replicas?: { name: string; count: unknown }[];
  };
};
type Resource = { kind?: string; name?: string; status?: string };

type Operation = {
  phase?: string;
  message?: string;
  finishedAt?: string;
  retryCount?: number;
  operation?: {
    sync?: Revised & { dryRun?: boolean; resources?: unknown[] };
    initiatedBy?: { automated?: boolean; username?: string };
  };
  syncResult?: Revised & { resources?: (Resource & { hookPhase?: string; message?: string })[] };
};

export type ArgoApplication = KubeObject & {
  operation?: unknown;
  spec?: {
    project?: string;
    source?: ArgoSource;
    sources?: ArgoSource[];
    sourceHydrator?: unknown;
    destination?: { server?: string; name?: string; namespace?: string };
    syncPolicy?: { automated?: { enabled?: boolean }; syncOptions?: string[]; retry?: unknown };
  };
  status?: {
    sync?: Revised & { status?: string };
    health?: Health;
    reconciledAt?: string;
    controllerNamespace?: string;
    summary?: { images?: string[] };
    operationState?: Operation;
    history?: Revised[];
    conditions?: { type?: string; message?: string }[];
    resources?: (Resource & { requiresPruning?: boolean; health?: Health })[];
  };
};

const REFRESH = 'argocd.argoproj.io/refresh';
// With this, Argo CD keeps its cached manifests unless a commit changes one of these paths.
const CACHES = 'argocd.argoproj.io/manifest-generate-paths';
const UNUSABLE = ['ComparisonError', 'InvalidSpecError', 'UnknownError'];
// By default Argo CD tries six times, over minutes. The third attempt comes after 15 seconds.
const MOST_ATTEMPTS = 3;

export function revisionsOf({ revision, revisions }: Revised = {}): string[] {
  return revisions?.length ? revisions : revision ? [revision] : [];
}

export function isManual({ spec }: ArgoApplication): boolean {
  return !spec?.syncPolicy?.automated || spec.syncPolicy.automated.enabled === false;
}

export const degradedIn = ({ status }: ArgoApplication) =>
  (status?.resources ?? []).filter(({ health }) => health?.status === 'Degraded').map(named);

/** `rolling`: an ApplicationSet starts its syncs. `degraded`: the objects that were so before the release. */
type Before = { rolling?: boolean; degraded?: string[] };

/** Every part of the status may still describe an earlier commit, so each is believed only with its revision. */
export async function assessArgo(
  app: ArgoApplication,
  question: Question,
  { rolling, degraded = [] }: Before = {},
): Promise<Progress> {
  const { sync, operationState: last, conditions = [], reconciledAt, history } = app.status ?? {};
  const tried = revisionsOf(last?.syncResult ?? last?.operation?.sync);
  const stood = revisionsOf(history?.at(-1));
  const isOurs = last !== undefined && !last.operation?.sync?.dryRun && (await question.reached(...tried));
  const isRunning = last !== undefined && !['Succeeded', 'Failed', 'Error'].includes(last.phase ?? '');
  const refresh = refreshOf(app);

  // What a later commit's sync comes to is that commit's affair.
  const isLater = isOurs && last.phase !== 'Succeeded' && `${stood}` !== `${tried}`;
  if (isLater && !question.unseen && (await question.reached(...stood))) return { stage: 'done', summary: 'synced' };
  if (isRunning && isOurs)
    return (last.retryCount ?? 0) >= MOST_ATTEMPTS
      ? syncFailed(app, last)
      : { stage: 'applying', summary: said('syncing', last.message) };
  if (isRunning) {
    const ends = last.phase !== 'Terminating' && (await question.reachedReverted?.(...tried));
    const summary = said('an earlier sync is still running', last.message);
    return { stage: 'behind', summary, request: ends ? terminationOf(app) : refresh };
  }

  const error = conditions.find(({ type = '' }) => UNUSABLE.includes(type));
  const isFresh = question.asked.has(refresh.name) && !app.metadata.annotations?.[REFRESH];
  if (error) {
    const summary = said('it cannot compare', error.message);
    return isFresh && !isPassing(error.message)
      ? failed(app, error.type ?? '', summary)
      : { stage: 'behind', summary, request: refresh };
  }
  if (app.metadata.annotations?.[CACHES] && !isFresh && !question.passive && !question.denied.has(refresh.name))
    return { stage: 'behind', summary: 'it may still use cached manifests', request: { ...refresh, repeated: false } };
  const compared = revisionsOf(sync);
  if (!(await question.reached(...compared))) {
    const at = compared.map(short).join(', ');
    return { stage: 'behind', summary: at ? `it is still at ${at}` : 'it has compared nothing yet', request: refresh };
  }
  if (app.operation) return { stage: 'behind', summary: 'a sync is about to start' };

  const unsynced = unsyncedOf(app);
  if (isOurs && last.phase !== 'Succeeded' && (!unsynced || `${tried}` === `${compared}`)) return syncFailed(app, last);
  // These times have only seconds, so an equal one may be from before the sync.
  const lead = timeOf(reconciledAt) - timeOf(last?.finishedAt);
  if (lead < 0 || (lead === 0 && unsynced))
    return {
      stage: isOurs ? 'applying' : 'behind',
      summary: 'it has not compared since its last sync',
      request: refresh,
    };
  if (!unsynced) return healthOf(app, question, degraded);

  const isWhole = last?.operation?.initiatedBy?.automated || !last?.operation?.sync?.resources?.length;
  if (isOurs && last.phase === 'Succeeded' && isWhole) {
    const summary = `it was synced, but stays OutOfSync: ${unsynced}`;
    return question.unseen ? { stage: 'applying', summary } : { stage: 'done', summary, warning: summary };
  }
  if (rolling) return { stage: 'behind', summary: 'its ApplicationSet has not yet given it its turn', queued: true };
  // After a sync that ended without a result, Argo CD starts no other by itself.
  const needsAsking = isManual(app) || (last !== undefined && !last.syncResult);
  const summary = said('no sync has started', conditions.find(({ type }) => type === 'SyncError')?.message);
  return { stage: 'behind', summary, request: needsAsking ? syncOf(app) : undefined };
}

/** What differs from Git. Argo CD does not prune by default, so what only waits for that does not count. */
function unsyncedOf({ status: { sync, resources = [] } = {} }: ArgoApplication): string | undefined {
  if (sync?.status === 'Synced') return undefined;
  const differing = resources.filter(({ status }) => status && status !== 'Synced');
  const unapplied = differing.filter(({ requiresPruning }) => !requiresPruning);
  if (sync?.status === 'OutOfSync' && differing.length > 0 && unapplied.length === 0) return undefined;
  return someOf(unapplied.map(named)) || `its status is ${sync?.status ?? 'Unknown'}`;
}

function healthOf(app: ArgoApplication, { unseen, own = [] }: Question, degradedBefore: string[]): Progress {
  const { health: { status: overall = 'Unknown', message } = {}, resources: all = [] } = app.status ?? {};
  // What was Degraded before, and is none of this release's, says nothing about it.
  const resources = all.filter((one) => !degradedBefore.includes(named(one)) || own.includes(named(one)));
  const worst = ['Degraded', 'Missing', 'Progressing', 'Suspended'].find((one) =>
    resources.some(({ health }) => health?.status === one),
  );
  const status = resources.length < all.length ? (worst ?? 'Healthy') : overall;
  const ill = resources.filter(({ health }) => health?.status === status && status !== 'Healthy');
  const why = someOf(ill.map((one) => said(named(one), one.health?.message))) || message;
  const summary = said(`it is ${status}`, why);
  // A Deployment keeps an earlier ProgressDeadlineExceeded until it next makes progress.
  if (unseen && status === 'Degraded') return { ...failed(app, status, summary, 'ready'), doubtful: true };
  if (unseen && status !== 'Healthy') return { stage: 'applying', summary };
  const left = resources.filter(({ requiresPruning }) => requiresPruning).map(named);
  const warning = left.length > 0 ? `it has not pruned ${someOf(left)}` : undefined;
  return {
    stage: 'done',
    summary: unseen ? 'Synced and Healthy' : 'synced',
    warning,
    images: app.status?.summary?.images,
    objects: all.map(named),
  };
}

function syncFailed(app: ArgoApplication, { message, syncResult }: Operation): Progress {
  const causes = (syncResult?.resources ?? [])
    .filter(({ status, hookPhase }) => status === 'SyncFailed' || hookPhase === 'Failed' || hookPhase === 'Error')
    .map((one) => (one.message && message?.includes(one.message) ? named(one) : said(named(one), one.message)));
  return failed(app, 'SyncFailed', said(`its sync failed${causes.length ? ` at ${someOf(causes, 3)}` : ''}`, message));
}

function failed(app: ArgoApplication, reason: string, message: string, stage = 'admitted'): Progress {
  const remedy = `Fix what the message names. For more, see: argocd app get ${app.metadata.namespace}/${app.metadata.name}`;
  return { stage: 'applying', summary: message, failure: { stage, reason, object: nameOf(app), message, remedy } };
}

function refreshOf(app: ArgoApplication): Request {
  // A refresh that was already under way takes the annotation off again.
  const patch = { metadata: { annotations: { [REFRESH]: app.metadata.annotations?.[CACHES] ? 'hard' : 'normal' } } };
  return { name: 'refresh', ref: refOf(app), patch, repeated: true };
}

function terminationOf(app: ArgoApplication): Request {
  const { resourceVersion } = app.metadata;
  const patch = { metadata: { resourceVersion }, status: { operationState: { phase: 'Terminating' } } };
  return { name: 'end to its running sync', ref: refOf(app), patch, repeated: true };
}

/** Never prunes: what is deleted stays a decision of the application's own policy. */
function syncOf(app: ArgoApplication): Request {
  const { revision, revisions } = app.status?.sync ?? {};
  const { syncOptions, retry } = app.spec?.syncPolicy ?? {};
  const patch = {
    metadata: { resourceVersion: app.metadata.resourceVersion },
    operation: { initiatedBy: { username: 'ship' }, sync: { revision, revisions, syncOptions }, retry },
    status: { operationState: null },
  };
  return { name: 'sync', ref: refOf(app), patch };
}

const named = ({ kind, name }: Resource) => `${kind}/${name}`;
const said = (what: string, message?: string) => (message ? `${what}: ${message}` : what);
