import { resolve } from 'node:path';
import type { Project } from '../../config/project.js';
import { fullRepository, type Image, referenceOf, splitReference } from '../../image/image.js';
import type { Cluster } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { belongsTo, hashOf, marked } from '../../kubernetes/objects/ownership-labels.js';
import { containersOf, isJob, podTemplateOf } from '../../kubernetes/objects/pods.js';
import { holds } from '../../kubernetes/objects/status.js';
import { renamedBy } from '../../manifests/kustomize/kustomization.js';
import { render } from '../../manifests/render.js';
import { packageAt } from '../../manifests/sources/find-files.js';
import type { InventoryItem } from '../../release/record.js';
import { follow } from '../../rollout/follow.js';
import { subjectOf } from '../../rollout/subject.js';
import { failureOf, UsageError } from '../../system/errors.js';
import type { Target } from '../target.js';
import { applyOne } from './write.js';

/** The Job of a pipeline's `job` step, with the release's images. */
export async function readStepJob(
  file: string,
  images: readonly Image[],
  project: Pick<Project, 'dir' | 'images' | 'environment'>,
  { release, signal }: Pick<Target, 'release' | 'signal'>,
): Promise<KubeObject> {
  const [manifest, ...more] = await render({
    sources: [{ source: 'path', path: file }],
    dir: project.dir,
    namespace: release.namespace,
    release: release.name,
    variables: project.environment.variables,
    signal,
  });
  if (!manifest || more.length > 0 || !isJob(manifest.object)) {
    throw new UsageError({
      reason: 'InvalidManifest',
      file,
      message: 'must hold one Job and nothing else',
      remedy: "Move the rest to the environment's manifests.",
    });
  }
  const job = structuredClone(manifest.object);
  job.metadata.namespace ||= release.namespace;
  const overlays = project.environment.manifests.flatMap((source) =>
    source.source === 'path' ? (packageAt(resolve(project.dir, source.path)).kustomization ?? []) : [],
  );
  for (const container of containersOf(podTemplateOf(job))) {
    const { repository: own } = splitReference(container.image ?? '');
    const names = [own, ...overlays.map((top) => renamedBy(top, project.dir, own))].map(fullRepository);
    const means = (reference: string) => names.includes(fullRepository(splitReference(reference).repository));
    const config =
      project.images.find(({ match }) => match.some(means)) ??
      project.images.find(({ repository }) => means(repository));
    const image = images.find(({ name }) => name === config?.name);
    if (image) container.image = referenceOf(image);
  }
  return marked(job, release);
}

/** Whether this very Job has completed before, as the cluster or the record shows. */
export async function findJobRun(
  job: KubeObject,
  inventory: InventoryItem[],
  { cluster, signal }: Target,
): Promise<boolean> {
  const live = await cluster.get(refOf(job), { signal });
  if (live) return hashOf(live) === hashOf(job) && holds(live, 'Complete');
  return inventory.some((item) => keyOf(item) === keyOf(job) && item.ran === hashOf(job));
}

export function withVariables(job: KubeObject, variables: Record<string, string>): KubeObject {
  const copy = structuredClone(job);
  for (const container of containersOf(podTemplateOf(copy))) {
    const own = container.env ?? [];
    const added = Object.entries(variables).filter(([name]) => !own.some((variable) => variable.name === name));
    container.env = [...added.map(([name, value]) => ({ name, value })), ...own];
  }
  return copy;
}

/** Runs it to its end. A failed Job stays for a look, but one that is `stoppable` does not run on behind the undo. */
export async function runJob(job: KubeObject, stoppable: boolean, target: Target<Cluster>): Promise<void> {
  const { cluster, signal } = target;
  const live = await cluster.get(refOf(job), { signal });
  // A killed run may have left it half way, and cutting a migration short does more harm than waiting.
  const underWay = live && hashOf(live) === hashOf(job) && !holds(live, 'Failed');
  await followJob(
    underWay ? live : await applyOne(cluster, job, live ? ['delete'] : [], { signal }),
    stoppable,
    target,
  );
}

/** Awaits the Job that a killed run left running, so that it cannot act behind what comes next. */
export async function awaitLeftJob(job: KubeObject, stoppable: boolean, target: Target<Cluster>): Promise<void> {
  const live = await target.cluster.get(refOf(job), target);
  if (!live || !belongsTo(live, target.release) || holds(live, 'Failed') || holds(live, 'Complete')) return;
  await followJob(live, stoppable, target).catch((error: unknown) => {
    target.signal.throwIfAborted();
    target.warn(`${nameOf(job)}, which an earlier run started, did not complete: ${failureOf(error).message}`);
  });
}

async function followJob(stored: KubeObject, stoppable: boolean, target: Target<Cluster>): Promise<void> {
  const { cluster } = target;
  try {
    await follow(cluster, [subjectOf(stored, true)], target);
  } catch (error) {
    const [ref, call] = [refOf(stored), { signal: AbortSignal.timeout(2000) }];
    if (stoppable && !holds(await cluster.get(ref, call).catch(() => undefined), 'Failed'))
      await cluster.delete(ref, call).catch(() => {});
    throw error;
  }
}
