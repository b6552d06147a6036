import { join } from 'node:path';
import { keyOf, refOf } from '../../../src/kubernetes/objects/object.js';
import {
  api,
  applyAll,
  build,
  mirror,
  read,
  run,
  strictPatch,
  timestamp,
  typeFor,
  waitForHealth,
  withMetadata,
} from './machinery.js';

const REQUESTED = 'reconcile.fluxcd.io/requestedAt';

const requestOf = ({ metadata }) => metadata.annotations?.[REQUESTED];
const isAsked = (object) => requestOf(object) !== object.status?.lastHandledReconcileAt;
const ownerLabels = (group, { metadata }) => ({
  [`${group}.toolkit.fluxcd.io/name`]: metadata.name,
  [`${group}.toolkit.fluxcd.io/namespace`]: metadata.namespace,
});

/** Writes one reconciliation's status. A condition is `[status, reason, message]`, or null to remove it. */
function statusWriter(object) {
  const { generation: observedGeneration } = object.metadata;
  const conditions = new Map((object.status?.conditions ?? []).map((one) => [one.type, one]));
  return (changed: Record<string, string[] | null>, fields = {}) => {
    for (const [type, condition] of Object.entries(changed)) {
      const [status, reason, message] = condition ?? [];
      if (!condition) conditions.delete(type);
      else conditions.set(type, { type, status, reason, message, observedGeneration, lastTransitionTime: timestamp() });
    }
    return strictPatch(
      refOf(object) as never,
      { status: { conditions: [...conditions.values()], ...fields } },
      '/status',
    );
  };
}

const handled = (object) => ({ lastHandledReconcileAt: requestOf(object) });
const settled = (object) => ({ ...handled(object), observedGeneration: object.metadata.generation });

/**
 * Creates a GitRepository and a Kustomization, and does for them, and for the namespace's HelmRelease of the same name,
 * what Flux's three controllers do. Like those, it fetches only when asked, and a new revision queues behind a running
 * health check or upgrade. It follows the reconcilers in internal/controller: kustomization_controller.go of
 * kustomize-controller 1.9, and gitrepository_controller.go and helmrelease_controller.go of the same Flux release.
 * Without `spec` there is no Kustomization. Timeouts are in seconds, as in `20s`.
 */
export async function startFlux({ name, namespace, url, spec, helmRelease }: ReturnType<typeof JSON.parse>) {
  const cluster = await api();
  const [sourceRef, kustomizationRef, helmRef] = ['GitRepository', 'Kustomization', 'HelmRelease'].map((kind) => ({
    ...typeFor(kind),
    namespace,
    name,
  }));
  const create = (kind, spec) =>
    cluster.create({ ...typeFor(kind), metadata: { namespace, name }, spec: { interval: '1h', ...spec } });
  // The schema takes no file: address, so this one stands for `url`.
  await create('GitRepository', { url: 'ssh://localhost/config.git', ref: { branch: 'main' } });
  if (spec) await create('Kustomization', { prune: true, sourceRef: { kind: 'GitRepository', name }, ...spec });
  if (helmRelease) await create('HelmRelease', helmRelease);
  const repository = mirror(url);
  let fetched: string | undefined;
  let inventory = [];
  const seen = { kustomization: '', release: '' };

  async function fetchSource() {
    const source = await read(sourceRef);
    if (source.spec.suspend || (fetched && !isAsked(source))) return;
    const sha = await repository.fetch(source.spec.ref.branch);
    const artifact = {
      revision: `main@sha1:${sha}`,
      digest: `sha256:${sha.padEnd(64, '0')}`,
      path: `${sha}.tar.gz`,
      url: `http://localhost/${sha}.tar.gz`,
      lastUpdateTime: timestamp(),
    };
    await statusWriter(source)({ Ready: ['True', 'Succeeded', 'stored artifact'] }, { artifact, ...settled(source) });
    fetched = sha;
  }

  async function kustomize(state) {
    const [sha, object] = [fetched, await read(kustomizationRef)];
    const key = `${sha} ${object.metadata.generation}`;
    if (!sha || object.spec.suspend || (key === seen.kustomization && !isAsked(object))) return;
    seen.kustomization = key;
    const { path, targetNamespace, prune, wait, timeout } = object.spec;
    const revision = `main@sha1:${sha}`;
    const write = statusWriter(object);
    const fail = (reason, message, more = {}) => write({ Ready: ['False', reason, message], ...more }, handled(object));
    await write(
      {
        Ready: ['Unknown', 'Progressing', 'in progress'],
        Reconciling: ['True', 'Progressing', `building ${revision}`],
      },
      { lastAttemptedRevision: revision },
    );
    const built = await build(join(await repository.checkout(sha), path)).catch((error) => error);
    if (built instanceof Error) return fail('BuildFailed', built.message);
    const labels = ownerLabels('kustomize', object);
    const objects = built.map((one) =>
      withMetadata(one, { labels, namespace: targetNamespace ?? one.metadata.namespace }),
    );
    const refusal = await applyAll(objects, 'kustomize-controller');
    if (refusal) return fail('ReconciliationFailed', refusal.message);
    for (const old of prune ? inventory : [])
      if (!objects.some((one) => keyOf(one) === keyOf(old))) await cluster.delete(refOf(old));
    inventory = objects;

    if (wait) {
      const checking = ['Progressing', `Running health checks for revision ${revision} with a timeout of ${timeout}`];
      await write({ Reconciling: ['True', ...checking], Healthy: ['Unknown', ...checking] });
      const late = ['HealthCheckFailed', `health check failed after ${timeout}`];
      if (!(await waitForHealth(objects, timeout, () => fetched !== sha, state)))
        return fail(late[0], late[1], { Healthy: ['False', ...late] });
    }
    await write(
      {
        Ready: ['True', 'ReconciliationSucceeded', `Applied revision: ${revision}`],
        Healthy: wait ? ['True', 'Succeeded', 'passed'] : null,
        Reconciling: null,
      },
      { lastAppliedRevision: revision, ...settled(object) },
    );
  }

  async function release(state) {
    const [sha, object] = [
      fetched,
      (helmRelease || inventory.some(({ kind }) => kind === 'HelmRelease')) && (await read(helmRef)),
    ];
    if (!sha || !object || object.spec.suspend) return;
    const { chart, values, targetNamespace, releaseName, timeout } = object.spec;
    const version = chart.spec.reconcileStrategy === 'Revision' ? `1.0.0+${sha.slice(0, 12)}` : '1.0.0';
    const key = `${version} ${object.metadata.generation}`;
    if (key === seen.release && !isAsked(object)) return;
    seen.release = key;
    const write = statusWriter(object);
    const end = (...condition) => write({ Ready: condition, Released: condition, Reconciling: null }, settled(object));
    await write(
      { Ready: ['Unknown', 'Progressing', 'upgrading'], Reconciling: ['True', 'Progressing', 'upgrading'] },
      { lastAttemptedRevision: version, lastAttemptedGeneration: object.metadata.generation },
    );
    const root = await repository.checkout(sha);
    const built = await build(join(root, chart.spec.chart), {
      release: releaseName ?? [targetNamespace, name].filter(Boolean).join('-'),
      namespace: targetNamespace ?? namespace,
      valueFiles: chart.spec.valuesFiles?.map((file) => join(root, file)),
      values,
    });
    const labels = ownerLabels('helm', object);
    const objects = built.map((one) => withMetadata(one, { labels, namespace: targetNamespace ?? namespace }));
    const refusal = await applyAll(objects, 'helm-controller');
    const isQueued = async () =>
      version === '1.0.0' ? (await read(helmRef)).metadata.generation > object.metadata.generation : fetched !== sha;
    const isUp = !refusal && (await waitForHealth(objects, timeout, isQueued, state));
    if (isUp) return end('True', 'UpgradeSucceeded', 'upgraded');
    return end('False', 'UpgradeFailed', refusal?.message ?? 'context deadline exceeded');
  }

  return {
    ...run(fetchSource, ...(spec ? [kustomize] : []), release),
    /** As a webhook would. */
    notify: () => strictPatch(sourceRef, { metadata: { annotations: { [REQUESTED]: new Date().toISOString() } } }),
    /** The commit that the cluster has. */
    async applied() {
      const { status } = await read(spec ? kustomizationRef : helmRef);
      const revision = status?.lastAttemptedRevision ?? '';
      const isApplied = status?.conditions.some(({ type, status }) =>
        type === 'Ready' ? status === 'True' : type === 'Healthy' && status === 'Unknown',
      );
      return isApplied && fetched?.startsWith(revision.replace(/.*[:+]/, '')) ? fetched : undefined;
    },
    edit: (spec) => strictPatch(kustomizationRef, { spec }),
  };
}
