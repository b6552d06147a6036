import type { Cluster } from '../../kubernetes/cluster.js';
import { hookOf } from '../../kubernetes/objects/hooks.js';
import { type KubeObject, nameOf, type ObjectRef } from '../../kubernetes/objects/object.js';
import { belongsTo } from '../../kubernetes/objects/ownership-labels.js';
import { isJob } from '../../kubernetes/objects/pods.js';
import { holds, isStopping } from '../../kubernetes/objects/status.js';
import { follow } from '../../rollout/follow.js';
import { subjectOf } from '../../rollout/subject.js';
import type { Subject } from '../../rollout/verdict.js';
import { valueAt } from '../../system/data.js';
import { failureOf, ShipError } from '../../system/errors.js';
import { type Change, refOfChange } from '../change.js';
import { deleteObjects } from '../prune.js';
import type { Target } from '../target.js';

/** Undefined while it runs. */
function resultOf(live: KubeObject): 'succeeded' | 'failed' | undefined {
  const phase = String(valueAt(live, ['status', 'phase']));
  if (hookOf(live)?.life !== 'task' || (isJob(live) ? holds(live, 'Complete') : phase === 'Succeeded'))
    return 'succeeded';
  const failed = isJob(live)
    ? holds(live, 'Failed') || holds(live, 'FailureTarget')
    : ['Failed', 'Error'].includes(phase);
  return failed ? 'failed' : undefined;
}

async function ownHooks(refs: readonly ObjectRef[], { cluster, release, signal }: Target): Promise<KubeObject[]> {
  const found = await Promise.all(
    refs.map(async (ref) => (await cluster.resource(ref, { signal })) && cluster.get(refOfChange(ref), { signal })),
  );
  return found.flatMap((live) => (live && hookOf(live) && belongsTo(live, release) && !isStopping(live) ? live : []));
}

/** Awaits the tasks that a killed run left running: cutting a migration short does more harm than waiting. */
export async function awaitLeftHooks(refs: readonly ObjectRef[], target: Target): Promise<void> {
  for (const live of (await ownHooks(refs, target)).filter((one) => !resultOf(one))) {
    await follow(target.cluster, [subjectOf(live, true)], target).catch((error: unknown) => {
      target.signal.throwIfAborted();
      target.warn(
        `the hook ${nameOf(live)}, which an earlier run started, did not complete: ${failureOf(error).message}`,
      );
    });
  }
}

/** Deletes hooks as their policies say. With `stop` also those that have not ended, which must not act behind an undo. */
export async function deleteByPolicy(
  refs: readonly ObjectRef[],
  stop: boolean,
  target: Target<Cluster>,
): Promise<void> {
  const doomed = (await ownHooks(refs, target)).filter((live) => {
    const result = resultOf(live);
    return result ? hookOf(live)?.deleteOn.includes(result) : stop;
  });
  await deleteObjects(target.cluster, doomed, target);
}

/** Follows tasks to their end. A task that waits for the application would hide its crash, so `beside` is judged meanwhile. */
export async function followHooks(
  tasks: Change[],
  written: Subject[],
  beside: Subject[],
  target: Target,
): Promise<void> {
  const { cluster } = target;
  const stop = new AbortController();
  const signal = AbortSignal.any([target.signal, stop.signal]);
  follow(cluster, beside, { ...target, signal, warn() {}, progress() {} }).catch((error: unknown) => {
    if (failureOf(error).stage) stop.abort(error);
  });
  const progress = (text: string) => target.progress(`hook ${text}`);
  try {
    for (const { object, health, summary } of await follow(cluster, written, { ...target, signal, progress }))
      if (health === 'unchecked') target.warn(`the result of the hook ${object} is unchecked: ${summary}`);
  } catch (error) {
    signal.throwIfAborted();
    const failure = failureOf(error);
    const task =
      tasks.find((one) => nameOf(one) === failure.object) ??
      tasks.find(({ name }) => failure.object?.startsWith(`Pod/${name}-`)) ??
      tasks[0];
    if (!failure.stage || !task) throw error;
    const message = `the ${task.hook?.events.join(', ')} hook ${nameOf(task)} failed: ${failure.message}`;
    throw new ShipError({ ...failure, message }, { cause: error });
  } finally {
    stop.abort();
  }
}
