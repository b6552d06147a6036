import { type KubeObject, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { timeOf } from '../../kubernetes/objects/status.js';
import { short, someOf } from '../../system/quantities.js';
import type { Progress, Question, Request } from './application.js';

type Revised = { revision?: string; revisions?: string[] };
type Health = { status?: string; message?: string };
type Source = {
  targetRevision?: string;
  chart?: string;
  helm?: { releaseName?: string };
  kustomize?: { namespace?: string };
};
type Resource = { kind?: string; name?: string; status?: string };

type Operation = {
  phase?: string;
  message?: string;
  finishedAt?: string;
  retryCount?: number;
  operation?: { sync?: Revised & { dryRun?: boolean; resources?: unknown[] }; initiatedBy?: { automated?: boolean } };
  syncResult?: Revised & { resources?: (Resource & { hookPhase?: string; message?: string })[] };
};

export type ArgoApplication = KubeObject & {
  operation?: unknown;
  spec?: {
    source?: Source;
    sources?: Source[];
    sourceHydrator?: unknown;
    destination?: { server?: string; name?: string; namespace?: string };
    syncPolicy?: { automated?: { enabled?: boolean }; syncOptions?: string[]; retry?: unknown };
  };
  status?: {
    sync?: Revised & { status?: string };
    health?: Health;
    reconciledAt?: string;
    operationState?: Operation;
    history?: Revised[];
    conditions?: { type?: string; message?: string }[];
    resources?: (Resource & { requiresPruning?: boolean; health?: Health })[];
  };
};

const REFRESH = 'argocd.argoproj.io/refresh';
const UNUSABLE = ['ComparisonError', 'InvalidSpecError', 'UnknownError'];
// By default Argo CD tries six times, over minutes. The third attempt comes after 15 seconds.
const MOST_ATTEMPTS = 3;

export function revisionsOf({ revision, revisions }: Revised = {}): string[] {
  return revisions?.length ? revisions : revision ? [revision] : [];
}

export function isManual({ spec }: ArgoApplication): boolean {
  return !spec?.syncPolicy?.automated || spec.syncPolicy.automated.enabled === false;
}

/** Every part of the status may still describe an earlier commit, so each is believed only with its revision. */
export async function assessArgo(app: ArgoApplication, question: Question): Promise<Progress> {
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
  if (error) {
    const isFresh = question.asked.has(refresh.name) && !app.metadata.annotations?.[REFRESH];
    const summary = said('it cannot compare', error.message);
    return isFresh ? failed(app, error.type ?? '', summary) : { stage: 'behind', summary, request: refresh };
  }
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
  if (!unsynced) return healthOf(app, question);

  const isWhole = last?.operation?.initiatedBy?.automated || !last?.operation?.sync?.resources?.length;
  if (isOurs && last.phase === 'Succeeded' && isWhole) {
    const summary = `it was synced, but stays OutOfSync: ${unsynced}`;
    return question.unseen ? { stage: 'applying', summary } : { stage: 'done', summary, warning: summary };
  }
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

function healthOf(app: ArgoApplication, { unseen }: Question): Progress {
  const { health: { status = 'Unknown', message } = {}, resources = [] } = app.status ?? {};
  const ill = resources.filter(({ health }) => health?.status === status && status !== 'Healthy');
  const why = someOf(ill.map((one) => said(named(one), one.health?.message))) || message;
  const summary = said(`it is ${status}`, why);
  // A Deployment keeps an earlier ProgressDeadlineExceeded until it next makes progress.
  if (unseen && status === 'Degraded') return { ...failed(app, status, summary, 'ready'), doubtful: true };
  if (unseen && status !== 'Healthy') return { stage: 'applying', summary };
  const left = resources.filter(({ requiresPruning }) => requiresPruning).map(named);
  const warning = left.length > 0 ? `it has not pruned ${someOf(left)}` : undefined;
  return { stage: 'done', summary: unseen ? 'Synced and Healthy' : 'synced', warning };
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
  const patch = { metadata: { annotations: { [REFRESH]: 'normal' } } };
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
