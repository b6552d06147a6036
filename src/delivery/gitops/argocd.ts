import type { Environment } from '../../config/project.js';
import { ignoreForbidden } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import { valueAt } from '../../system/data.js';
import { type Failure, ShipError } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import { type Application, type ControllerReader, deleted, locate, notFound } from './application.js';
import { gitSourcesOf, renderingOf, sourcesIn } from './argocd-sources.js';
import { type ArgoApplication, assessArgo, degradedIn, isManual, revisionsOf } from './argocd-status.js';
import { closedWindows, type SyncWindow } from './sync-windows.js';

const TYPE = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' };
const SKIP = 'argocd.argoproj.io/skip-reconcile';

type Project = KubeObject & { spec?: { syncWindows?: SyncWindow[]; signatureKeys?: unknown[] } };

export async function findArgo({ application, release }: Environment, cluster: ControllerReader): Promise<Application> {
  const ref = { ...TYPE, ...locate(application ?? release, 'argocd') };
  const app: ArgoApplication | undefined = (await cluster.resource(ref)) && (await cluster.get(ref));
  if (!app) throw new ShipError(notFound('Argo CD Application', ref, cluster));

  const read = async (kind: string, name: string | undefined, namespace = ref.namespace) =>
    name && (await cluster.resource({ ...TYPE, kind }))
      ? cluster.get({ ...TYPE, kind, namespace, name }).catch(ignoreForbidden)
      : undefined;
  const [project, set]: (Project | undefined)[] = await Promise.all([
    read('AppProject', app.spec?.project, app.status?.controllerNamespace),
    read('ApplicationSet', app.metadata.ownerReferences?.find(({ kind }) => kind === 'ApplicationSet')?.name),
  ]);
  // The set turns automatic syncs off, and starts each itself when its turn has come.
  const rolling = set
    ? valueAt(set, ['spec', 'strategy', 'type']) === 'RollingSync'
    : app.status?.operationState?.operation?.initiatedBy?.username === 'applicationset-controller';
  const manual = isManual(app) && !rolling;
  const degraded = degradedIn(app);

  const { destination: { server, name, namespace } = {} } = app.spec ?? {};
  const all = sourcesIn(app);
  const isHere = server
    ? /^https:\/\/kubernetes\.default\.svc(\.cluster\.local)?(:443)?\/?$/.test(server) ||
      server === cluster.identity.server
    : name === 'in-cluster';
  // Argo CD sets this in the kustomization, so it beats the destination's and the objects' own.
  const imposed = all.length === 1 ? all[0]?.kustomize?.namespace : undefined;
  const { sync, history } = app.status ?? {};
  return {
    controller: 'Argo CD',
    ref,
    namespace: imposed || namespace,
    forced: Boolean(imposed),
    rendering: renderingOf(app),
    elsewhere: isHere ? undefined : (server ?? name),
    sources: gitSourcesOf(app),
    verifier: project?.spec?.signatureKeys?.length ? nameOf(project) : undefined,
    manual,
    obstacle: obstacleOf(app) ?? windowOf(project, app, isManual(app)),
    warnings:
      app.status?.health?.status === 'Degraded'
        ? [`is Degraded before this release${degraded.length > 0 ? `, by ${someOf(degraded)}` : ''}`]
        : [],
    revisions: revisionsOf(sync?.status === 'Synced' ? sync : history?.at(-1)),
    async look(question, cluster, call) {
      const now = await cluster.get(ref, call);
      return now ? assessArgo(now, question, { rolling, degraded }) : deleted(ref);
    },
  };
}

function obstacleOf(app: ArgoApplication): Failure | undefined {
  const object = nameOf(app);
  if (/^(1|t|true)$/i.test(app.metadata.annotations?.[SKIP] ?? ''))
    return {
      reason: 'Suspended',
      object,
      message: `${object} is suspended by the annotation ${SKIP}`,
      remedy: 'Find why it was suspended, then remove the annotation.',
    };
  if (!app.spec?.sourceHydrator) return undefined;
  return {
    reason: 'Unsupported',
    object,
    message: `${object} syncs from a source hydrator's commits, which ship cannot trace to its own`,
    remedy: 'Use delivery: none.',
  };
}

function windowOf(project: Project | undefined, app: ArgoApplication, isManual: boolean): Failure | undefined {
  const [window] = closedWindows(project?.spec?.syncWindows ?? [], app, isManual, Date.now());
  if (!project || !window) return undefined;
  const { kind, schedule, duration, timeZone = 'UTC' } = window;
  return {
    reason: 'SyncWindowClosed',
    object: nameOf(project),
    message: `Argo CD would not sync now: ${kind === 'deny' ? 'a deny window is in force' : 'no allow window is open'} ("${schedule}" for ${duration}, ${timeZone})`,
    remedy: `Deploy when it may sync. See: argocd proj windows list ${project.metadata.name}`,
  };
}
