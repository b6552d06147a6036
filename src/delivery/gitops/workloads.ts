import { fullRepository, type Image, splitReference } from '../../image/image.js';
import { isWithin } from '../../kubernetes/apply/drift.js';
import { ignoreForbidden } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { isJob, podTemplateOf, replicasOf } from '../../kubernetes/objects/pods.js';
import type { Edits } from '../../manifests/edits.js';
import { findImages } from '../../manifests/images.js';
import type { Failure } from '../../system/errors.js';
import { LiveObjects } from '../live.js';
import type { Progress } from './application.js';
import type { Expected } from './expected.js';
import { workloadsOf } from './flux.js';
import type { FluxObject } from './flux-status.js';
import type { GitOpsTarget } from './target.js';

/** An object of the release beside the cluster's. One that a HelmRelease made has no `wanted`. */
export type Pair = { wanted?: KubeObject; live?: KubeObject };

/** What ship wrote into Git, and so what the workloads must show. */
export type Marks = { images: Image[]; files: Edits['files'] };

const IN_CHARTS = [
  ...['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => ({ apiVersion: 'apps/v1', kind })),
  { apiVersion: 'batch/v1', kind: 'CronJob' },
  { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' },
];
const CHECKSUM = 'checksum/config';

export async function readWorkloads({ objects, charts }: Expected, target: GitOpsTarget): Promise<Pair[]> {
  const { cluster } = target;
  const inChart = async (chart: FluxObject, type: (typeof IN_CHARTS)[number]) => {
    if (chart.spec?.kubeConfig || !(await cluster.resource(type, target))) return [];
    const { name, namespace } = chart.metadata;
    const labelSelector = `helm.toolkit.fluxcd.io/name=${name},helm.toolkit.fluxcd.io/namespace=${namespace}`;
    return cluster
      .list({ ...type, namespace: workloadsOf(chart), labelSelector }, target)
      .catch((error: unknown) => ignoreForbidden(error) ?? []);
  };
  const workloads = objects.filter((object) => podTemplateOf(object));
  const served = await Promise.all(workloads.map((object) => cluster.resource(object, target)));
  const refs = workloads.filter((_object, index) => served[index]).map(refOf);
  const [live, ...made] = await Promise.all([
    new LiveObjects(cluster, target.project.environment.release).find(refs, target),
    ...charts.flatMap((chart) => IN_CHARTS.map((type) => inChart(chart, type))),
  ]);
  return [
    ...workloads.map((wanted) => ({ wanted, live: live.get(keyOf(wanted)) })),
    ...made.flat().map((object) => ({ live: object })),
  ];
}

/** Whether a workload is surely this release's already, though the controller is still at work. */
export function isApplied({ wanted, live }: Pair, { images, files }: Marks): boolean {
  if (!live) return false;
  if (wanted) return isWithin(podTemplateOf(wanted), podTemplateOf(live));
  const isNew = ({ tag, digest }: Image) =>
    [tag, digest].some(
      (text) => text && files.some(({ before, after }) => after.includes(text) && !before?.includes(text)),
    );
  return images.some((image) => isNew(image) && referencesIn(live).some((reference) => names(reference, image)));
}

/** The first workload that is not this release's, though the controller is done. */
export function findMismatch(pairs: Pair[], marks: Marks): Pick<Failure, 'object' | 'message'> | undefined {
  for (const { wanted, live } of pairs) {
    // A Job may be gone once it has run.
    if (wanted && !live && typeOf(wanted) !== 'Job.batch')
      return { object: nameOf(wanted), message: `${nameOf(wanted)} is not in ${wanted.metadata.namespace}` };
    const difference = live && (wanted ? differenceOf(wanted, live, marks) : staleImage(live, marks));
    if (difference) return { object: nameOf(live), message: `${nameOf(live)} ${difference}` };
  }
  return undefined;
}

/** The same by the controller's own lists, where it keeps any. It lists an image only while a pod has it. */
export function findUnlisted(
  wanted: KubeObject[],
  { images }: Marks,
  { objects = [], images: running = [] }: Progress,
) {
  for (const workload of wanted.filter((one) => podTemplateOf(one) && !isJob(one))) {
    const object = nameOf(workload);
    if (objects.length > 0 && !objects.includes(object))
      return { object, message: `${object} is not among its objects` };
    const hasPods = workload.kind !== 'CronJob' && replicasOf(workload) !== 0;
    for (const image of hasPods ? images : []) {
      const theirs = running.filter((reference) => isOf(reference, image));
      const isWanted = referencesIn(workload).some((reference) => isOf(reference, image) && names(reference, image));
      if (isWanted && theirs.length > 0 && !theirs.some((reference) => names(reference, image)))
        return { object, message: `its pods run ${theirs.join(', ')}, which is not this release's` };
    }
  }
  return undefined;
}

function differenceOf(wanted: KubeObject, live: KubeObject, { images, files }: Marks): string | undefined {
  const running = referencesIn(live);
  const lacking = referencesIn(wanted).find(
    (reference) =>
      images.some((image) => isOf(reference, image)) &&
      !running.some((other) => names(other, splitReference(reference))),
  );
  if (lacking) return `runs ${running.join(', ')}, not ${lacking}`;
  const [checksum, liveChecksum] = [wanted, live].map((one) => podTemplateOf(one)?.metadata?.annotations?.[CHECKSUM]);
  // A checksum in memory also covers what Git does not hold.
  const isInGit = checksum && files.some(({ after }) => after.includes(checksum));
  return isInGit && checksum !== liveChecksum ? `has another ${CHECKSUM} than the commit` : undefined;
}

export function staleImage(live: KubeObject, { images }: Pick<Marks, 'images'>): string | undefined {
  const stale = referencesIn(live).find((reference) => {
    const own = images.filter((image) => isOf(reference, image));
    return own.length > 0 && !own.some((image) => names(reference, image));
  });
  return stale && `runs ${stale}, which is not this release's`;
}

const referencesIn = (object: KubeObject) => findImages(object).map(({ reference }) => reference);

function isOf(reference: string, { repository }: Image): boolean {
  return fullRepository(splitReference(reference).repository) === fullRepository(repository);
}

/** By version alone: admission may send an image to a mirror. */
function names(reference: string, { tag, digest }: Pick<Image, 'tag' | 'digest'>): boolean {
  const found = splitReference(reference);
  return found.digest && digest ? found.digest === digest : found.tag === tag;
}
