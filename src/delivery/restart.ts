import type { Cluster } from '../kubernetes/cluster.js';
import { type KubeObject, nameOf, type ObjectRef, refOf, typeOf } from '../kubernetes/objects/object.js';
import type { Path } from '../system/data.js';
import { valueAt } from '../system/data.js';
import { ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';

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
  return { ...refOf(live), mark: valueAt(live, MARKS[typeOf(live)] ?? []) ?? null };
}

/** Sets the mark. Null takes it away. */
export function writeMark(cluster: Cluster, { mark, ...ref }: Restart, { signal }: Call): Promise<KubeObject> {
  const patch = (MARKS[typeOf(ref)] ?? []).reduceRight((inner, key) => ({ [key]: inner }), mark);
  return cluster.patch(ref, Object(patch), { manager: MANAGER, signal });
}
