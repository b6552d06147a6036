import { join } from 'node:path';
import { hasStatus } from '../../../src/kubernetes/cluster.js';
import { keyOf, refOf } from '../../../src/kubernetes/objects/object.js';
import {
  api,
  applyAll,
  areHealthy,
  build,
  healthOf,
  mirror,
  read,
  run,
  strictPatch,
  timestamp,
  typeFor,
  withMetadata,
} from './machinery.js';

const REFRESH = 'argocd.argoproj.io/refresh';
const WORST_FIRST = ['Degraded', 'Missing', 'Progressing', 'Healthy'];
const BACKOFF_MS = 300;

const sourcesOf = ({ spec }) => spec.sources ?? [spec.source];
const revisionsIn = (holder) => holder?.revisions ?? [holder?.revision];
const asRevisions = ({ spec }, revisions) => (spec.sources ? { revisions } : { revision: revisions[0] });
const isWithin = (wanted, live) =>
  typeof wanted === 'object' && wanted !== null
    ? Object.entries(wanted).every(([key, value]) => isWithin(value, live?.[key]))
    : wanted === live || (!wanted && live === undefined); // The server leaves out a zero.

/**
 * Creates an Application, and does for it what Argo CD 3.6.0 does in controller/appcontroller.go, state.go and sync.go.
 * Like that, it fetches only when asked, syncs one revision at a time, tries no revision twice and does not prune unless
 * told to. With `hooked`, a sync runs until its objects are healthy, as one with a PostSync hook does.
 */
export async function startArgo({ name, namespace, spec, hooked = false }) {
  const cluster = await api();
  const ref = { ...typeFor('Application'), namespace, name };
  await cluster.create({ ...typeFor('Application'), metadata: { namespace, name }, spec });
  const mirrors = new Map(sourcesOf({ spec }).map(({ repoURL }) => [repoURL, mirror(repoURL)]));
  const mirrorOf = ({ repoURL }) => mirrors.get(repoURL) as ReturnType<typeof mirror>;
  const tracked = new Map();
  const built = new Map();
  const syncs: ReturnType<typeof JSON.parse>[] = [];
  let resolved: string[] | undefined;
  let mustCompare = true;
  let applied;
  let retryAt = 0;

  async function generate(app, revisions) {
    const { namespace } = app.spec.destination;
    const objects = sourcesOf(app).map(async (source, index) => {
      if (!source.path) return [];
      const dir = join(await mirrorOf(source).checkout(revisions[index]), source.path);
      const valueFiles = source.helm?.valueFiles?.map((file) => join(dir, file));
      return build(dir, { release: source.helm?.releaseName ?? name, namespace, valueFiles });
    });
    return (await Promise.all(objects))
      .flat()
      .map((one) => withMetadata(one, { namespace: one.metadata.namespace ?? namespace }));
  }
  const desired = (app, revisions) =>
    built.get(`${revisions}`) ?? built.set(`${revisions}`, generate(app, revisions)).get(`${revisions}`);

  async function compare(app) {
    const isAsked = app.metadata.annotations?.[REFRESH] !== undefined;
    if (isAsked || !resolved)
      resolved = await Promise.all(sourcesOf(app).map((source) => mirrorOf(source).fetch(source.targetRevision)));
    const wanted = await desired(app, resolved).catch((error) => error);
    const isFull = isAsked || mustCompare;
    if (!isFull && app.status?.health?.status === 'Healthy') return;
    mustCompare = false;
    const status =
      wanted instanceof Error
        ? { sync: { status: 'Unknown' }, conditions: [{ type: 'ComparisonError', message: wanted.message }] }
        : await statusOf(app, wanted);
    await autoSync(app, status);
    await strictPatch(ref, {
      ...(isAsked && { metadata: { annotations: { [REFRESH]: null } } }),
      status: { ...status, ...(isFull && { reconciledAt: timestamp() }) },
    });
  }

  async function statusOf(app, wanted) {
    const extra = [...tracked.values()].filter((old) => !wanted.some((one) => keyOf(one) === keyOf(old)));
    const resources = await Promise.all(
      [...wanted, ...extra].map(async (object) => {
        const live = await read(refOf(object));
        const { kind, metadata } = object;
        const requiresPruning = extra.includes(object);
        const status = !requiresPruning && isWithin(object, live) ? 'Synced' : 'OutOfSync';
        return { kind, name: metadata.name, status, requiresPruning, health: { status: healthOf(live) } };
      }),
    );
    const status = resources.every((one) => one.status === 'Synced') ? 'Synced' : 'OutOfSync';
    const health = WORST_FIRST.find((one) => resources.some(({ health }) => health.status === one));
    return { sync: { status, ...asRevisions(app, resolved) }, health: { status: health }, resources, conditions: null };
  }

  async function autoSync(app, status) {
    const { automated, syncOptions } = app.spec.syncPolicy ?? {};
    if (!automated || app.operation || status.sync.status !== 'OutOfSync') return;
    if (!automated.prune && status.resources.every((one) => one.status === 'Synced' || one.requiresPruning)) return;
    const last = app.status?.operationState;
    if (last && (!last.syncResult || `${revisionsIn(last.syncResult)}` === `${resolved}`)) {
      const message = `The last sync of this revision failed: ${last.message}`;
      if (last.phase !== 'Succeeded') status.conditions = [{ type: 'SyncError', message }];
      return;
    }
    const sync = { ...asRevisions(app, resolved), prune: automated.prune, syncOptions };
    const operation = { sync, initiatedBy: { automated: true }, retry: { limit: 5 } };
    await strictPatch(ref, { operation, status: { operationState: null } });
  }

  // A termination that came meanwhile must not be overwritten.
  const write = ({ metadata: { resourceVersion } }, patch) =>
    strictPatch(ref, { metadata: { resourceVersion }, ...patch }).catch((error) => {
      if (!hasStatus(error, 409)) throw error;
    });

  async function operate(app) {
    const { operation } = app;
    if (!operation || Date.now() < retryAt) return;
    const state = app.status?.operationState;
    const revised = asRevisions(app, revisionsIn(operation.sync));
    const progress = (operationState) => write(app, { status: { operationState } });
    const end = async (operationState, history?) => {
      const ended = { ...operationState, finishedAt: timestamp() };
      if (await write(app, { operation: null, status: { operationState: ended, history } }))
        syncs.push({ ...operation, phase: operationState.phase });
      mustCompare = true;
    };
    if (!state) {
      applied = undefined;
      return progress({
        phase: 'Running',
        operation,
        startedAt: timestamp(),
        syncResult: { revision: '', ...revised },
      });
    }
    if (state.phase === 'Terminating') return end({ phase: 'Failed', message: 'Operation terminated' });

    if (!applied) {
      const wanted = await desired(app, revisionsIn(operation.sync));
      const refusal = await applyAll(wanted, 'argocd-controller');
      if (refusal) {
        const { kind, metadata } = refusal.object;
        const resource = { group: '', version: 'v1', kind, namespace: metadata.namespace, name: metadata.name };
        const syncResult = { resources: [{ ...resource, status: 'SyncFailed', message: refusal.message }] };
        const failure = { message: 'one or more objects failed to apply', syncResult };
        const { retryCount = 0 } = state;
        if (retryCount >= (operation.retry?.limit ?? 0)) return end({ ...failure, phase: 'Failed' });
        retryAt = Date.now() + BACKOFF_MS;
        return progress({ ...failure, retryCount: retryCount + 1, finishedAt: timestamp() });
      }
      for (const [key, old] of operation.sync.prune ? tracked : [])
        if (!wanted.some((one) => keyOf(one) === key) && tracked.delete(key)) await cluster.delete(refOf(old));
      for (const object of wanted) tracked.set(keyOf(object), object);
      applied = wanted;
    }
    if (hooked && !(await areHealthy(applied))) return progress({ message: 'waiting for healthy state' });
    const { history = [] } = app.status;
    await end({ phase: 'Succeeded', message: 'successfully synced' }, [
      ...history,
      { id: history.length, deployedAt: timestamp(), ...revised },
    ]);
  }

  const controller = run(async () => {
    const app = await read(ref);
    await operate(app);
    await compare(app.operation ? await read(ref) : app);
  });
  return {
    ...controller,
    /** The operations that have ended. */
    syncs,
    /** As a webhook would. */
    notify: () => strictPatch(ref, { metadata: { annotations: { [REFRESH]: 'normal' } } }),
    /** The commit that the cluster has, once nothing is under way. */
    async applied() {
      const { operation, status } = await read(ref);
      const isSynced = !operation && status?.resources?.every((one) => one.status === 'Synced' || one.requiresPruning);
      return isSynced ? revisionsIn(status.sync).at(-1) : undefined;
    },
    edit: (spec) => strictPatch(ref, { spec }),
  };
}
