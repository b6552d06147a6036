import type { Cluster } from '../kubernetes/cluster.js';
import { type KubeObject, nameOf, type ObjectRef, refOf, typeOf } from '../kubernetes/objects/object.js';
import { describeVerdicts } from '../rollout/describe.js';
import { follow } from '../rollout/follow.js';
import { subjectOf } from '../rollout/subject.js';
import { type Path, valueAt } from '../system/data.js';
import { ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { someOf } from '../system/quantities.js';
import { freeStatefulSet } from './stateful-set.js';
import type { UndoTarget } from './target.js';

// Under a manager and a key of their own, the mark is no field of the release: no deploy sees it or takes it away.
const MANAGER = 'ship-restart';
const IN_TEMPLATE = ['spec', 'template', 'metadata', 'annotations', 'ship/restarted-at'];

const MARKS: Record<string, Path> = {
  'Deployment.apps': IN_TEMPLATE,
  'StatefulSet.apps': IN_TEMPLATE,
  'DaemonSet.apps': IN_TEMPLATE,
  // A new template would start a canary.
  'Rollout.argoproj.io': ['spec', 'restartAt'],
};

/** A workload, and the mark of its last restart. */
export type Restart = ObjectRef & { mark: unknown };

export const isRestartable = (subject: ObjectRef) => typeOf(subject) in MARKS;

/** Refuses a workload whose pods would stay as they are. */
export function restartOf(live: KubeObject): Restart {
  const refuse = (reason: string, message: string, remedy: string) =>
    new ShipError({ reason, object: nameOf(live), message, remedy });
  if (valueAt(live, ['spec', 'paused']))
    throw refuse('DeploymentPaused', 'it is paused, so its pods would not be replaced', 'Resume it first.');
  if (valueAt(live, ['spec', 'updateStrategy', 'type']) === 'OnDelete')
    throw refuse(
      'OnDelete',
      'its update strategy is OnDelete',
      'Delete its pods yourself, or name the other workloads.',
    );
  return { ...refOf(live), mark: markOf(live) };
}

/** Sets each mark. Null takes it away. Every write has ended before any failure is thrown, so none lands behind the undo. */
export async function writeMarks(cluster: Cluster, restarts: Restart[], { signal }: Call): Promise<KubeObject[]> {
  const writes = restarts.map(({ mark, ...ref }) => {
    const patch = (MARKS[typeOf(ref)] ?? []).reduceRight((inner, key) => ({ [key]: inner }), mark);
    return cluster.patch(ref, Object(patch), { manager: MANAGER, signal });
  });
  await Promise.allSettled(writes);
  return Promise.all(writes);
}

/** With its earlier mark a Deployment returns to the pods that still run. */
export async function undoRestart(before: Restart[], target: UndoTarget): Promise<void> {
  const { cluster } = target;
  const live = await Promise.all(before.map((one) => cluster.get(one, target)));
  const marked = before.filter((one, index) => live[index] && markOf(live[index]) !== one.mark);
  if (marked.length === 0) return;
  const stored = await writeMarks(cluster, marked, target);
  target.undid(`took back the restart of ${someOf(marked.map(nameOf))}`);
  await Promise.all(stored.map((set) => set.kind === 'StatefulSet' && freeStatefulSet(cluster, set, target)));
  const subjects = stored.map((one) => subjectOf(one, true));
  target.undid(describeVerdicts(await follow(cluster, subjects, { ...target, undoing: true })).summary);
}

const markOf = (live: KubeObject) => valueAt(live, MARKS[typeOf(live)] ?? []) ?? null;
