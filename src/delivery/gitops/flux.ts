import { hash } from 'node:crypto';
import type { Environment } from '../../config/project.js';
import { hasStatus, ignoreForbidden } from '../../kubernetes/cluster.js';
import { keyOf, nameOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import { conditionOf } from '../../kubernetes/objects/status.js';
import { type Failure, ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import {
  type Application,
  type ControllerReader,
  deleted,
  type GitSource,
  locate,
  notFound,
  type Progress,
  type Question,
} from './application.js';
import { transformOf, valuesOf } from './flux-rendering.js';
import {
  appliedBy,
  assessChartSource,
  assessHelmRelease,
  assessKustomization,
  commitIn,
  type FluxObject,
  fetchedBy,
  type Reference,
  type Source,
} from './flux-status.js';

const KUSTOMIZATION = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization' };
const HELM_RELEASE = { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease' };
const LONGEST_RELEASE_NAME = 53;

type Generator = {
  sources?: (Reference & { alias?: string })[];
  artifacts?: { name?: string; revision?: string; originRevision?: string }[];
};

export async function findFlux(environment: Environment, cluster: ControllerReader): Promise<Application> {
  const where = locate(environment.application ?? environment.release, 'flux-system');
  const read = async (ref: ObjectRef): Promise<FluxObject | undefined> =>
    (await cluster.resource(ref)) && cluster.get(ref);
  const named = await read({ ...KUSTOMIZATION, ...where }).then(
    (found) => found ?? read({ ...HELM_RELEASE, ...where }),
    // Whoever deploys a HelmRelease may have no right to a Kustomization beside it.
    async (error: unknown) =>
      (hasStatus(error, 403) && (await read({ ...HELM_RELEASE, ...where }).catch(() => undefined))) ||
      Promise.reject(error),
  );
  if (!named) throw new ShipError(notFound('Flux Kustomization or HelmRelease', where, cluster));

  const chart = named.kind === HELM_RELEASE.kind ? named : undefined;
  // Where the manifests are the chart itself, the commit reaches the HelmRelease through its chart.
  const isChartInGit = chart !== undefined && environment.manifests.some(({ source }) => source === 'chart');
  const parent = chart && !isChartInGit ? parentOf(chart) : undefined;
  const carrier = (parent && (await read(parent))) ?? named;
  const sourceRef = sourceOf(carrier);
  const source = await readSource(sourceRef, cluster, {});
  const applied = isChartInGit ? commitIn(chart.status?.lastAttemptedRevision) : appliedBy(carrier);
  const upstream = await upstreamOf(source, cluster);
  const origin = upstream ? await readSource(upstream, cluster, {}) : source;
  const git = origin.object?.kind === 'GitRepository' ? origin.object : undefined;
  const { commit, name, semver, tag, branch } = git?.spec?.ref ?? {};
  const paths = upstream ? {} : pathsOf(carrier, isChartInGit);
  const ready = conditionOf(named, 'Ready');
  const warnings = ready?.status === 'False' ? [`is not Ready before this release: ${ready.message}`] : [];
  const rendering = isChartInGit
    ? { release: releaseNameOf(chart), values: await valuesOf(chart, { cluster, warnings }) }
    : { transform: await transformOf(carrier, { cluster, warnings }) };

  return {
    controller: 'Flux',
    ref: refOf(named),
    namespace: isChartInGit
      ? workloadsOf(chart)
      : (carrier.spec?.targetNamespace ?? (chart ? where.namespace : undefined)),
    forced: !isChartInGit && Boolean(carrier.spec?.targetNamespace),
    rendering,
    warnings,
    elsewhere: named.spec?.kubeConfig ? 'the cluster of its kubeConfig' : undefined,
    sources: git && [
      { url: git.spec?.url ?? '', revision: commit ?? name ?? semver ?? tag ?? branch ?? 'master', ...paths },
    ],
    verifier: git?.spec?.verify && git.spec.verify.mode !== 'Tag' ? nameOf(git) : undefined,
    needsCi: origin.ref.kind === 'OCIRepository',
    obstacle:
      [named, carrier, origin.object].map(suspension).find(Boolean) ??
      (carrier === chart ? undefined : whyUntraceable(source)) ??
      (carrier === chart ? whyNotFromGit(chart, isChartInGit) : undefined),
    revisions: applied ? [applied] : [],
    look(question, cluster, call) {
      // The HelmReleases that a Kustomization puts into another cluster cannot be read.
      const all = [...(chart ? [refOf(chart)] : []), ...(carrier.spec?.kubeConfig ? [] : question.charts)];
      const charts = [...new Map(all.map((ref) => [keyOf(ref), ref])).values()];
      return look(refOf(carrier), { ref: sourceRef, upstream }, { ...question, charts }, cluster, call);
    },
  };
}

/** The namespace that a HelmRelease installs into. */
export function workloadsOf({ spec, metadata }: FluxObject): string | undefined {
  return spec?.targetNamespace ?? metadata.namespace;
}

async function look(ref: ObjectRef, from: Source, question: Question, cluster: ControllerReader, call: Call) {
  const [carrier, read] = await Promise.all([cluster.get(ref, call), readSource(from.ref, cluster, call)]);
  const source = { ...from, ...read };
  if (!carrier) return deleted(ref);
  const isChart = carrier.kind === HELM_RELEASE.kind;
  const carried = await (isChart ? assessChartSource : assessKustomization)(carrier, source, question);
  if (carried && (carried.stage !== 'done' || question.charts.length === 0))
    // Until the Kustomization has written a HelmRelease, that one's status is of the release before.
    return question.charts.length > 0 ? { ...carried, stage: 'behind' as const } : carried;

  const charts = await Promise.all(
    question.charts.map(async (chart): Promise<Progress> => {
      const object = await cluster.get(chart, call);
      return object ? assessHelmRelease(object, question) : deleted(chart);
    }),
  );
  const rank = ({ failure, request, stage }: Progress) =>
    [failure, request, stage === 'behind', stage === 'applying', true].findIndex(Boolean);
  return charts.reduce((least, next) => (rank(next) < rank(least) ? next : least));
}

async function readSource(ref: ObjectRef, cluster: ControllerReader, call: Call): Promise<Source> {
  if (!(await cluster.resource(ref, call))) return { ref };
  return { ref, object: await cluster.get(ref, call).catch(ignoreForbidden) };
}

function sourceOf({ spec, metadata }: FluxObject): ObjectRef {
  const {
    kind = '',
    name = '',
    namespace = metadata.namespace,
  } = spec?.sourceRef ?? spec?.chart?.spec?.sourceRef ?? {};
  return { apiVersion: 'source.toolkit.fluxcd.io/v1', kind, namespace, name };
}

/** The source whose revision an ArtifactGenerator passes on to its ExternalArtifact. */
async function upstreamOf({ ref, object }: Source, cluster: ControllerReader): Promise<ObjectRef | undefined> {
  const { apiVersion = '', kind, name = '', namespace = ref.namespace } = object?.spec?.sourceRef ?? {};
  if (kind !== 'ArtifactGenerator') return undefined;
  const { artifacts = [], sources = [] }: Generator = Object(
    (await readSource({ apiVersion, kind, namespace, name }, cluster, {})).object?.spec,
  );
  const artifact = artifacts.find((one) => one.name === ref.name);
  const from = sources.find(({ alias }) => `@${alias}` === (artifact?.originRevision ?? artifact?.revision));
  return from && sourceOf({ ...ref, metadata: { name, namespace }, spec: { sourceRef: from } });
}

/** Values from a ConfigMap may have been made from any file. */
function pathsOf({ spec }: FluxObject, isChartInGit: boolean): Pick<GitSource, 'path' | 'files'> {
  if (!isChartInGit) return { path: spec?.path ?? '.' };
  return spec?.valuesFrom?.length ? {} : { path: spec?.chart?.spec?.chart, files: spec?.chart?.spec?.valuesFiles };
}

function whyUntraceable(source: Source): Failure | undefined {
  if (source.ref.kind === 'GitRepository' || !source.object?.status?.artifact || fetchedBy(source)) return undefined;
  const object = nameOf(source.ref);
  const remedy =
    source.ref.kind === 'ExternalArtifact'
      ? 'Give its artifact an originRevision in the ArtifactGenerator.'
      : 'Use an OCIRepository, and push it with: flux push artifact --revision=BRANCH@sha1:COMMIT';
  return { reason: 'NotFromGit', object, message: `${object} does not say which commit it holds`, remedy };
}

function parentOf({ metadata: { labels = {} } }: FluxObject): ObjectRef | undefined {
  const [name, namespace] = ['name', 'namespace'].map((key) => labels[`kustomize.toolkit.fluxcd.io/${key}`]);
  return name && namespace ? { ...KUSTOMIZATION, namespace, name } : undefined;
}

function releaseNameOf({ spec, metadata }: FluxObject): string {
  const name = spec?.releaseName ?? [spec?.targetNamespace, metadata.name].filter(Boolean).join('-');
  if (name.length <= LONGEST_RELEASE_NAME) return name;
  return `${name.slice(0, 40)}-${hash('sha256', name).slice(0, 12)}`;
}

function suspension(object: FluxObject | undefined): Failure | undefined {
  if (!object?.spec?.suspend) return undefined;
  return {
    reason: 'Suspended',
    object: nameOf(object),
    message: `${nameOf(object)} is suspended`,
    remedy: 'Find why it was suspended, then resume it with flux resume.',
  };
}

function whyNotFromGit(chart: FluxObject, isChartInGit: boolean): Failure | undefined {
  const { reconcileStrategy, sourceRef } = chart.spec?.chart?.spec ?? {};
  if (isChartInGit && reconcileStrategy === 'Revision' && sourceRef?.kind === 'GitRepository') return undefined;
  const object = nameOf(chart);
  const failure = (message: string, remedy: string) => ({ reason: 'NotFromGit', object, message, remedy });
  return isChartInGit
    ? failure(
        `${object} does not build its chart anew from each commit`,
        'Give its chart a GitRepository as sourceRef, and reconcileStrategy: Revision.',
      )
    : failure(
        `no Kustomization applies ${object}, so a commit to it would not reach the cluster`,
        'Have a Kustomization apply it, or name its chart and values under manifests.',
      );
}
