import type { Cluster } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import { isShared } from '../../kubernetes/objects/ownership-labels.js';
import { clusterFlags, helm, helmVersion } from '../../manifests/chart/helm.js';
import {
  hookObjectsOf,
  isServerSide,
  objectsOf,
  type Revision,
  readHistory,
  rewrite,
} from '../../manifests/chart/history.js';
import { toYaml } from '../../manifests/print.js';
import { programErrorOf } from '../../manifests/sources/rendering.js';
import { subjectOf } from '../../rollout/subject.js';
import type { Subject } from '../../rollout/verdict.js';
import { failureOf, ShipError, Unanswered } from '../../system/errors.js';
import { LiveObjects } from '../live.js';
import type { Target } from '../target.js';
import { KEEP, placed } from './diff.js';
import { judgingHooks } from './hooks.js';

/** `spared` are objects that Helm must not delete, though they leave the release. */
type Operation = { args: string[]; input?: string; hooks: KubeObject[]; spared: ObjectRef[] };

/** Runs a command of Helm's that changes the release. It waits for hooks alone: the verdict on the rest is ship's. */
export async function operate(
  { args: [verb = '', ...rest], input, hooks, spared }: Operation,
  target: Target<Cluster>,
): Promise<void> {
  const { cluster, deadlineMs } = target;
  const { name, namespace } = target.release;
  // Later than ship's own deadline, whose verdict says more.
  const timeout = `--timeout=${Math.ceil(deadlineMs / 1000) + 5}s`;
  // Helm's own timeout is for each hook, and does not bound a write that hangs.
  const timeoutMs = (hooks.length + 1) * (deadlineMs + 10_000);
  const run = (signal: AbortSignal) =>
    helm([verb, name, ...rest, `--namespace=${namespace}`, timeout, ...clusterFlags(cluster)], {
      input,
      signal,
      timeoutMs,
    }).catch((error: unknown) => {
      if (failureOf(error).reason === 'Timeout') throw new Unanswered({ ...failureOf(error), reason: 'NoAnswer' });
      const said = programErrorOf(error);
      const remedy = `See "helm history ${name} --namespace ${namespace}".`;
      throw said ? new ShipError({ reason: 'HelmFailed', ...said, remedy }) : error;
    });

  const live = await readNow(spared, target);
  const marked = [...live.values()].filter(({ metadata }) => !metadata.annotations?.[KEEP]).map(refOf);
  const mark = (value: string | null, signal?: AbortSignal) =>
    Promise.all(marked.map((ref) => cluster.patch(ref, { metadata: { annotations: { [KEEP]: value } } }, { signal })));
  await mark('keep', target.signal);
  await judgingHooks(run, { hooks, subjects: () => subjectsNow([], target) }, target);
  await mark(null);
}

/** `last` is the newest revision, from which Helm works out what to delete. */
export async function rollBack(
  to: Revision,
  last: Revision,
  spared: ObjectRef[],
  target: Target<Cluster>,
): Promise<void> {
  // An upgrade that stopped early has not deleted what it lacks, and Helm refuses to restore what it does not expect.
  const known = new Set(objectsOf(last).map(keyOf));
  const lingering = await placed(
    objectsOf(to).filter((object) => !known.has(keyOf(object))),
    target,
  );
  const live = await readNow(lingering.map(refOf), target);
  const added = lingering
    .filter((object) => live.has(keyOf(object)))
    .map((object) => `\n---\n${JSON.stringify(object)}\n`);
  const stored = last.stored();
  if (added.length > 0)
    await rewrite(target.cluster, last, { ...stored, manifest: [stored.manifest, ...added].join('') }, target);

  const force = (await helmVersion()).major > 3 && isServerSide(to) ? ['--force-conflicts'] : [];
  await operate({ args: ['rollback', String(to.version), ...force], hooks: hookObjectsOf(to), spared }, target);
}

/** What to follow of Helm's newest revision. Only that has the names which a chart draws at random. */
export async function subjectsNow(standing: Subject[], target: Target): Promise<Subject[]> {
  const last = (await readHistory(target.cluster, target.release, target)).at(-1);
  const refs = (await placed(objectsOf(last), target)).map(refOf);
  const unwritten = new Set(standing.map(keyOf));
  const live = await readNow(refs, target);
  return refs.map((ref) => {
    const object = live.get(keyOf(ref));
    return object ? subjectOf(object, !unwritten.has(keyOf(ref))) : { ...ref, generation: 0 };
  });
}

export async function readNow(refs: ObjectRef[], target: Target): Promise<Map<string, KubeObject>> {
  return new LiveObjects(target.cluster, target.release.name).find(refs, target);
}

/** `helm uninstall`, so that the chart's delete hooks run, sparing `left`. Does nothing where there is no such release. */
export async function uninstall(left: readonly ObjectRef[], target: Target<Cluster>): Promise<void> {
  const { release } = target;
  const last = (await readHistory(target.cluster, release, target)).at(-1);
  if (!last) return;
  const spared = new Set(left.map(keyOf));
  // Others may use a Namespace or a CRD, so whether one goes is not left to Helm.
  const stays = (object: KubeObject) =>
    isShared(object) ||
    spared.has(keyOf(object)) ||
    spared.has(keyOf({ namespace: release.namespace, ...refOf(object) }));
  const objects = objectsOf(last);
  const manifest = toYaml(objects.filter((object) => !stays(object)));
  if (objects.some(stays)) await rewrite(target.cluster, last, { ...last.stored(), manifest }, target);
  await operate({ args: ['uninstall'], hooks: hookObjectsOf(last), spared: [] }, target);
}
