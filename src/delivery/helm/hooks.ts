import { type KubeObject, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { holds } from '../../kubernetes/objects/status.js';
import { hookObjectsOf, readHistory } from '../../manifests/chart/history.js';
import { hooksOf } from '../../manifests/chart/output.js';
import { type FollowOptions, follow } from '../../rollout/follow.js';
import { subjectOf } from '../../rollout/subject.js';
import type { Subject } from '../../rollout/verdict.js';
import { ShipError } from '../../system/errors.js';
import { once } from '../../system/once.js';
import type { Context } from '../../tasks/run-context.js';
import { releaseOf } from '../../tasks/run-context.js';

// Helm may notice a failed hook first. Its log is worth this wait.
const VERDICT_MS = 4000;

const runsPods = ({ kind }: KubeObject) => kind === 'Job' || kind === 'Pod';

export type Judging = {
  hooks: KubeObject[];
  options: FollowOptions;
  /** The release's objects, as Helm has just written them. */
  subjects(): Promise<Subject[]>;
};

/** Runs Helm, and stops it as soon as one of its hooks has failed, with the cause that Helm would not give. */
export async function judgingHooks(
  run: (signal: AbortSignal) => Promise<unknown>,
  judging: Judging,
  context: Context,
): Promise<void> {
  const [cluster, release] = await Promise.all([context.cluster(), releaseOf(context)]);
  const [failed, ended] = [new AbortController(), new AbortController()];
  const signal = AbortSignal.any([context.signal, ended.signal]);
  const verdicts: Promise<unknown>[] = [];
  const judge = (subjects: Subject[]) => follow(cluster, subjects, { ...judging.options, signal });
  let culprit: KubeObject | undefined;

  const condemn = (hook?: KubeObject) => (error: unknown) => {
    // Helm deletes a hook that has succeeded, at times before it is seen.
    if (
      !(error instanceof ShipError) ||
      !error.failure.stage ||
      error.failure.reason === 'Deleted' ||
      failed.signal.aborted
    )
      return;
    culprit = hook;
    const message = hook ? `the Helm hook ${nameOf(hook)} failed: ${error.failure.message}` : error.failure.message;
    failed.abort(new ShipError({ ...error.failure, message }));
  };
  const judgeWorkloads = once(() => void judging.subjects().then(judge).catch(condemn()));
  async function judgeHook(hook: KubeObject): Promise<void> {
    // Its name may be random, and other releases' hooks run in the same namespace.
    const last = (await readHistory(cluster, release, { signal })).at(-1);
    if (!hookObjectsOf(last).some((own) => nameOf(own) === nameOf(hook))) return;
    context.progress(`running the hook ${nameOf(hook)}`);
    // A hook that waits for the application would hide its crash until the deadline.
    const phase = last?.status.replace('pending-', '');
    if (!hooksOf(hook).includes(`pre-${phase}`)) judgeWorkloads();
    await judge([subjectOf(hook, true)]);
  }

  const places = new Map(
    judging.hooks.filter(runsPods).map(({ apiVersion, kind, metadata }) => {
      const query = { apiVersion, kind, namespace: metadata.namespace || release.namespace };
      return [`${kind}/${query.namespace}`, query];
    }),
  );
  const watching = [...places.values()].map(
    (query) =>
      new Promise<void>((listed) => {
        let seen: Set<string | undefined> | undefined;
        const notice = (object: KubeObject) => {
          if (!seen || seen.has(object.metadata.uid) || hooksOf(object).length === 0) return;
          seen.add(object.metadata.uid);
          verdicts.push(judgeHook(object).catch(condemn(object)));
        };
        const reset = (objects: KubeObject[]) => {
          seen ??= new Set(objects.map(({ metadata }) => metadata.uid));
          objects.forEach(notice);
          listed();
        };
        // Without the watch, Helm's own verdict still stands.
        cluster.watch(query, { reset, change: (_type, object) => notice(object) }, signal).then(listed, () => listed());
      }),
  );

  try {
    await Promise.all(watching);
    await run(AbortSignal.any([context.signal, failed.signal]));
  } catch (error) {
    context.signal.throwIfAborted();
    await Promise.race([Promise.all(verdicts), new Promise((resolve) => setTimeout(resolve, VERDICT_MS).unref())]);
    // One that could not start must not start later, behind the undo.
    const live = culprit && (await cluster.get(refOf(culprit), context));
    if (live?.kind === 'Job' && !['Failed', 'FailureTarget'].some((type) => holds(live, type)))
      await cluster.delete(refOf(live), context);
    throw failed.signal.aborted ? failed.signal.reason : error;
  } finally {
    ended.abort();
  }
}
