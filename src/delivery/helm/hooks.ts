import type { Cluster } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { holds } from '../../kubernetes/objects/status.js';
import { hookObjectsOf, type Revision, readHistory } from '../../manifests/chart/history.js';
import { hooksOf } from '../../manifests/chart/output.js';
import { LockLost } from '../../release/lock.js';
import { follow } from '../../rollout/follow.js';
import { subjectOf } from '../../rollout/subject.js';
import type { Subject } from '../../rollout/verdict.js';
import { onAbort } from '../../system/abort.js';
import { valueAt } from '../../system/data.js';
import { failureOf, ShipError, Unanswered } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { once } from '../../system/once.js';
import type { Target } from '../target.js';
import { placed, readNow } from './records.js';

// Helm may notice a failed hook first. Its log is worth this wait.
const VERDICT_MS = 4000;
const STOP_MS = 2000;

export const runsPods = ({ kind }: KubeObject) => kind === 'Job' || kind === 'Pod';

function isUnfinished(hook: KubeObject | undefined): hook is KubeObject {
  if (!hook || hook.metadata.deletionTimestamp) return false;
  const hasEnded = ['Succeeded', 'Failed'].includes(String(valueAt(hook, ['status', 'phase'])));
  return !hasEnded && !['Complete', 'SuccessCriteriaMet', 'Failed', 'FailureTarget'].some((type) => holds(hook, type));
}

/** Deletes it unless it has ended, so that it does not run on behind what comes next. Resolves to whether it did. */
async function stopHook(hook: KubeObject, cluster: Cluster, call: Call): Promise<boolean> {
  const live = await cluster.get(refOf(hook), call);
  const { uid } = hook.metadata;
  return isUnfinished(live) && live.metadata.uid === uid && cluster.delete(refOf(live), { ...call, uid });
}

/**
 * Follows the hooks that outlived the Helm of `revision` to their end, and stops those that come to none: cutting a
 * migration short does more harm than waiting. `awaited` gathers their uids. Resolves to whether there were any.
 */
export async function awaitLeftHooks(revision: Revision, awaited: Set<string | undefined>, target: Target<Cluster>) {
  const { cluster, signal } = target;
  const hooks = await placed(hookObjectsOf(revision).filter(runsPods), target);
  const live = [...(await readNow(hooks.map(refOf), target)).values()];
  const running = live.filter((hook) => isUnfinished(hook) && !awaited.has(hook.metadata.uid));
  for (const hook of running) {
    awaited.add(hook.metadata.uid);
    target.progress(`waiting for the hook ${nameOf(hook)} of Helm revision ${revision.version}`);
    await follow(cluster, [subjectOf(hook, true)], { ...target, warn() {} }).catch((error: unknown) => {
      if (!failureOf(error).stage) throw error;
    });
    if (await stopHook(hook, cluster, { signal }))
      target.warn(`the hook ${nameOf(hook)} of Helm revision ${revision.version} did not end, and was deleted`);
  }
  return running.length > 0;
}

export type Judging = {
  hooks: KubeObject[];
  /** The release's objects, as Helm has just written them. */
  subjects(): Promise<Subject[]>;
};

/** Runs Helm, and stops it as soon as one of its hooks has failed, with the cause that Helm would not give. */
export async function judgingHooks(
  run: (signal: AbortSignal) => Promise<unknown>,
  judging: Judging,
  target: Target<Cluster>,
): Promise<void> {
  const { cluster, release } = target;
  const [failed, ended] = [new AbortController(), new AbortController()];
  const { signal } = ended;
  const verdicts: Promise<unknown>[] = [];
  const judge = (subjects: Subject[]) => follow(cluster, subjects, { ...target, signal });
  const started: KubeObject[] = [];
  // A write of Helm's that is cut off could land behind the undo. So it is stopped only while it waits for a hook.
  const stop = new AbortController();
  let running = 0;
  const stopIfWaiting = () => {
    const { aborted, reason } = target.signal;
    if (aborted && (running > 0 || reason instanceof LockLost)) stop.abort(reason);
  };
  const forget = onAbort(target.signal, stopIfWaiting);

  const condemn = (hook?: KubeObject) => (error: unknown) => {
    // Helm deletes a hook that has succeeded, at times before it is seen.
    if (
      !(error instanceof ShipError) ||
      !error.failure.stage ||
      error.failure.reason === 'Deleted' ||
      failed.signal.aborted
    )
      return;
    const message = hook ? `the Helm hook ${nameOf(hook)} failed: ${error.failure.message}` : error.failure.message;
    failed.abort(new ShipError({ ...error.failure, message }));
  };
  const judgeWorkloads = once(() => void judging.subjects().then(judge).catch(condemn()));
  async function judgeHook(hook: KubeObject): Promise<void> {
    // Its name may be random, and other releases' hooks run in the same namespace.
    const last = (await readHistory(cluster, release, { signal })).at(-1);
    if (!hookObjectsOf(last).some((own) => nameOf(own) === nameOf(hook))) return;
    target.progress(`running the hook ${nameOf(hook)}`);
    // A hook that waits for the application would hide its crash until the deadline.
    const phase = last?.status.replace('pending-', '');
    if (!hooksOf(hook).includes(`pre-${phase}`)) judgeWorkloads();
    started.push(hook);
    running++;
    stopIfWaiting();
    await judge([subjectOf(hook, true)]).finally(() => running--);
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
    target.signal.throwIfAborted();
    await run(AbortSignal.any([stop.signal, failed.signal]));
  } catch (error) {
    if (error instanceof Unanswered) throw error;
    if (!target.signal.aborted)
      await Promise.race([Promise.all(verdicts), new Promise((resolve) => setTimeout(resolve, VERDICT_MS).unref())]);
    // The undo awaits one that could not be stopped here.
    const call = { signal: AbortSignal.timeout(STOP_MS) };
    if (target.signal.aborted || failed.signal.aborted)
      await Promise.allSettled(started.map((hook) => stopHook(hook, cluster, call)));
    target.signal.throwIfAborted();
    throw failed.signal.aborted ? failed.signal.reason : error;
  } finally {
    forget();
    ended.abort();
  }
}
