import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import { clusterFlags, helm, helmVersion } from '../../manifests/chart/helm.js';
import {
  hookObjectsOf,
  isServerSide,
  objectsOf,
  type Revision,
  readHistory,
  rewrite,
} from '../../manifests/chart/history.js';
import { programErrorOf } from '../../manifests/sources/rendering.js';
import { subjectOf } from '../../rollout/subject.js';
import type { Subject } from '../../rollout/verdict.js';
import { ShipError } from '../../system/errors.js';
import type { Context } from '../../tasks/run-context.js';
import { releaseOf } from '../../tasks/run-context.js';
import { LiveObjects } from '../live.js';
import { KEEP, placed } from './diff.js';
import { judgingHooks } from './hooks.js';

/** `spared` are objects that Helm must not delete, though they leave the release. */
type Operation = { args: string[]; input?: string; hooks: KubeObject[]; spared: ObjectRef[] };

/** Runs a command of Helm's that changes the release. It waits for hooks alone: the verdict on the rest is ship's. */
export async function operate(
  { args: [verb = '', ...rest], input, hooks, spared }: Operation,
  context: Context,
): Promise<void> {
  const [cluster, { name, namespace }] = await Promise.all([context.cluster(), releaseOf(context)]);
  const { deadlineMs, restarts, health } = context.project.environment;
  const { progress, warn } = context;
  // Later than ship's own deadline, whose verdict says more.
  const timeout = `--timeout=${Math.ceil(deadlineMs / 1000) + 5}s`;
  const run = (signal: AbortSignal) =>
    helm([verb, name, ...rest, `--namespace=${namespace}`, timeout, ...clusterFlags(cluster)], { input, signal }).catch(
      (error: unknown) => {
        const said = programErrorOf(error);
        const remedy = `See "helm history ${name} --namespace ${namespace}".`;
        throw said ? new ShipError({ reason: 'HelmFailed', ...said, remedy }) : error;
      },
    );
  const options = { deadlineMs, restarts, health, progress, warn, signal: context.signal };

  const live = await readNow(spared, context);
  const marked = [...live.values()].filter(({ metadata }) => !metadata.annotations?.[KEEP]).map(refOf);
  const mark = (value: string | null, signal?: AbortSignal) =>
    Promise.all(marked.map((ref) => cluster.patch(ref, { metadata: { annotations: { [KEEP]: value } } }, { signal })));
  await mark('keep', context.signal);
  await judgingHooks(run, { hooks, options, subjects: () => subjectsNow([], context) }, context);
  await mark(null, context.signal);
}

/** `last` is the newest revision, from which Helm works out what to delete. */
export async function rollBack(to: Revision, last: Revision, spared: ObjectRef[], context: Context): Promise<void> {
  // An upgrade that stopped early has not deleted what it lacks, and Helm refuses to restore what it does not expect.
  const known = new Set(objectsOf(last).map(keyOf));
  const lingering = await placed(
    objectsOf(to).filter((object) => !known.has(keyOf(object))),
    context,
  );
  const live = await readNow(lingering.map(refOf), context);
  const added = lingering
    .filter((object) => live.has(keyOf(object)))
    .map((object) => `\n---\n${JSON.stringify(object)}\n`);
  const stored = last.stored();
  if (added.length > 0)
    await rewrite(
      await context.cluster(),
      last,
      { ...stored, manifest: [stored.manifest, ...added].join('') },
      context,
    );

  const force = (await helmVersion()).major > 3 && isServerSide(to) ? ['--force-conflicts'] : [];
  await operate({ args: ['rollback', String(to.version), ...force], hooks: hookObjectsOf(to), spared }, context);
}

/** What to follow of Helm's newest revision. Only that has the names which a chart draws at random. */
export async function subjectsNow(standing: Subject[], context: Context): Promise<Subject[]> {
  const last = (await readHistory(await context.cluster(), await releaseOf(context), context)).at(-1);
  const refs = (await placed(objectsOf(last), context)).map(refOf);
  const unwritten = new Set(standing.map(keyOf));
  const live = await readNow(refs, context);
  return refs.map((ref) => {
    const object = live.get(keyOf(ref));
    return object ? subjectOf(object, !unwritten.has(keyOf(ref))) : { ...ref, generation: 0 };
  });
}

export async function readNow(refs: ObjectRef[], context: Context): Promise<Map<string, KubeObject>> {
  return new LiveObjects(await context.cluster(), context.project.environment.release).find(refs, context);
}
