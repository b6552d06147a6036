import type { Environment } from '../../config/project.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import { nameOf } from '../../kubernetes/objects/object.js';
import { type Failure, ShipError } from '../../system/errors.js';
import { type Application, deleted, locate, notFound } from './application.js';
import { type ArgoApplication, assessArgo, isManual, revisionsOf } from './argocd-status.js';

const TYPE = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' };
const SKIP = 'argocd.argoproj.io/skip-reconcile';

export async function findArgo({ application, release }: Environment, cluster: ClusterReader): Promise<Application> {
  const ref = { ...TYPE, ...locate(application ?? release, 'argocd') };
  const app: ArgoApplication | undefined = (await cluster.resource(ref)) && (await cluster.get(ref));
  if (!app) throw new ShipError(notFound('Argo CD Application', ref, cluster));

  const { source, sources = [], destination: { server, name, namespace } = {} } = app.spec ?? {};
  const all = sources.length > 0 ? sources : [source ?? {}];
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
    release: all.find(({ helm }) => helm?.releaseName)?.helm?.releaseName ?? ref.name,
    elsewhere: isHere ? undefined : (server ?? name),
    follows: all.filter(({ chart }) => !chart).map(({ targetRevision }) => targetRevision || 'HEAD'),
    manual: isManual(app),
    obstacle: obstacleOf(app),
    revisions: revisionsOf(sync?.status === 'Synced' ? sync : history?.at(-1)),
    async look(question, cluster, call) {
      const now = await cluster.get(ref, call);
      return now ? assessArgo(now, question) : deleted(ref);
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
