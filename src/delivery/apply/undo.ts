import { fieldMigrationOf, inheritFields } from '../../kubernetes/apply/managed-fields-migration.js';
import { sparingOthers } from '../../kubernetes/apply/ownership.js';
import { type Cluster, hasStatus } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf, type ObjectRef, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { CRD, hashOf, isNeverDeleted } from '../../kubernetes/objects/ownership-labels.js';
import { isSecret, redactSecretValues } from '../../manifests/secrets.js';
import { failureOf, ShipError } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import type { Context } from '../../tasks/run-context.js';
import type { Change } from '../change.js';
import { inPhases } from '../phases.js';
import { versionsOf } from '../placement.js';
import { freeStatefulSet } from '../stateful-set.js';

/** How to take back one write. Stored in the record. */
export type Reversal = ObjectRef & {
  /** The hash that the write gives the object. Without it there, the write did not land or is already undone. */
  hash?: string;
  /** Absent where the object is to be deleted. A replaced Job is: putting the old one back would run it again. */
  restore?: KubeObject;
};

export function reversalsOf(changes: readonly Change[]): Reversal[] {
  return changes.flatMap(({ object, restore }) => {
    if (!object) return [];
    // An object that was ever applied in a version which its CRD has lost can never be applied again.
    const gainsVersion = typeOf(object) === CRD && versionsOf(object).some((one) => !versionsOf(restore).includes(one));
    return { ...refOf(restore ?? object), hash: hashOf(object), restore: gainsVersion ? undefined : restore };
  });
}

/** Puts back configuration, then workloads, then deletes what was new. One that fails does not stop the rest. */
export async function reverse(reversals: readonly Reversal[], context: Context): Promise<void> {
  for (const { restore } of reversals) if (restore && isSecret(restore)) redactSecretValues(restore);
  const cluster = await context.cluster();
  const left: { ref: ObjectRef; error: unknown }[] = [];
  const attempt = async (phases: Reversal[][], verb: string, undo: typeof putBack) => {
    const done: string[] = [];
    for (const phase of phases) {
      const undone = await Promise.all(
        phase.map((ref) => undo(cluster, ref, context).catch((error: unknown) => void left.push({ ref, error }))),
      );
      done.push(...phase.filter((_ref, index) => undone[index]).map(nameOf));
    }
    if (done.length > 0) context.undid(`${verb} ${someOf(done, 8)}`);
  };
  await attempt(inPhases(reversals.filter(({ restore }) => restore)), 'restored', putBack);
  await attempt(inPhases(reversals.filter(({ restore }) => !restore)).reverse(), 'removed', remove);

  const [first] = left;
  if (!first) return;
  const { reason, message, remedy } = failureOf(first.error);
  throw new ShipError({
    reason,
    message: `could not undo ${someOf(
      left.map(({ ref }) => nameOf(ref)),
      20,
    )}: ${message}`,
    remedy,
  });
}

async function putBack(cluster: Cluster, { hash, restore, ...ref }: Reversal, context: Context): Promise<boolean> {
  for (let attempt = 1; ; attempt++) {
    const live = await cluster.get(ref, context);
    if (!live || !restore || (hashOf(live) !== hash && hashOf(live) !== hashOf(restore))) {
      context.warn(`${nameOf(ref)} was ${live ? 'replaced' : 'deleted'} by someone else meanwhile, and is left so`);
      return false;
    }
    const written = hashOf(live) === hash;
    const { object, spared } = sparingOthers(restore, live);
    try {
      if (written && fieldMigrationOf(live, object, false).due) await inheritFields(cluster, object, context);
      // Not forced: a conflict means that someone wrote since the read.
      const stored = written ? await cluster.apply(object, { signal: context.signal, force: false }) : live;
      if (written && spared.length > 0)
        context.warn(`${nameOf(ref)} keeps ${someOf(spared)} as someone else set it meanwhile`);
      if (typeOf(ref) === 'StatefulSet.apps') await freeStatefulSet(cluster, stored, context);
      return written;
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === 5) throw error;
    }
  }
}

async function remove(cluster: Cluster, { hash, ...ref }: Reversal, context: Context): Promise<boolean> {
  const live = (await cluster.resource(ref, context)) && (await cluster.get(ref, context));
  if (!live || hashOf(live) !== hash) return false;
  if (!isNeverDeleted(ref)) return cluster.delete(ref, { signal: context.signal, uid: live.metadata.uid });
  const kept =
    typeOf(ref) === CRD
      ? 'stays: undo never deletes a CRD or one of its versions'
      : 'is new and stays: undo never deletes this kind';
  context.warn(`${nameOf(ref)} ${kept}`);
  return false;
}
