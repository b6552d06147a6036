import { fieldMigrationOf, handBack, inheritFields } from '../../kubernetes/apply/managed-fields-migration.js';
import { sparingOthers } from '../../kubernetes/apply/ownership.js';
import { hasStatus, retryOnConflict } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, type ObjectRef, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { belongsTo, CRD, hashOf, isNeverDeleted, isShared } from '../../kubernetes/objects/ownership-labels.js';
import { isSecret, redactSecretValues } from '../../manifests/secrets.js';
import { groupBy } from '../../system/data.js';
import { failureOf, ShipError } from '../../system/errors.js';
import { once } from '../../system/once.js';
import { someOf } from '../../system/quantities.js';
import type { Change } from '../change.js';
import { findUsers, stillUsed } from '../in-use.js';
import { withLastingFields } from '../lasting.js';
import { inPhases } from '../phases.js';
import { versionsOf } from '../placement.js';
import { freeStatefulSet } from '../stateful-set.js';
import type { UndoTarget } from '../target.js';
import { applyOne } from './write.js';

/** How to take back one write. Stored in the record. */
export type Reversal = ObjectRef & {
  /** The hash that the write gives the object. Without it there, the write did not land or is already undone. */
  hash?: string;
  /** Absent where the object is to be deleted. A replaced Job is: putting the old one back would run it again. */
  restore?: KubeObject;
  /** The write deletes the object and makes it again, and so does its undo. */
  replaces?: true;
  formerManager?: string;
};

export function reversalsOf(changes: readonly Change[]): Reversal[] {
  return changes.flatMap(({ object, restore, first, formerManager }) => {
    if (!object) return [];
    // An object that was ever applied in a version which its CRD has lost can never be applied again.
    const gainsVersion = typeOf(object) === CRD && versionsOf(object).some((one) => !versionsOf(restore).includes(one));
    return {
      ...refOf(restore ?? object),
      hash: hashOf(object),
      restore: gainsVersion ? undefined : restore,
      replaces: first?.includes('delete') || undefined,
      formerManager,
    };
  });
}

/** Puts back configuration, then workloads, then deletes what was new. One that fails does not stop the rest. */
export async function reverse(reversals: readonly Reversal[], target: UndoTarget): Promise<void> {
  for (const { restore } of reversals) if (restore && isSecret(restore)) redactSecretValues(restore);
  const left: { ref: ObjectRef; error: unknown }[] = [];
  // An object that a run wrote twice goes back in two steps.
  const writes = groupBy(reversals, keyOf);
  // A Job that a CronJob has started meanwhile runs on.
  const leaving = reversals.filter(({ kind, restore }) => kind !== 'CronJob' || !restore);
  const created = reversals.filter(({ restore }) => !restore);
  const users = once(() => findUsers(created, leaving, target));
  const undoWrites = async (ref: Reversal) => {
    let changed = false;
    for (const write of writes.get(keyOf(ref))?.toReversed() ?? [])
      changed =
        (await (write.restore ? putBack(write, target, write === ref) : remove(write, await users(), target))) ||
        changed;
    return changed;
  };
  const undoAll = async (phases: Reversal[][], verb: string) => {
    const done: string[] = [];
    for (const phase of phases) {
      const undone = await Promise.all(
        phase.map((ref) => undoWrites(ref).catch((error: unknown) => void left.push({ ref, error }))),
      );
      done.push(...phase.filter((_ref, index) => undone[index]).map(nameOf));
    }
    if (done.length > 0) target.undid(`${verb} ${someOf(done, 8)}`);
  };
  const firsts = [...writes.values()].flatMap((all) => all.slice(0, 1));
  await undoAll(inPhases(firsts.filter(({ restore }) => restore)), 'restored');
  await undoAll(inPhases(firsts.filter(({ restore }) => !restore)).reverse(), 'removed');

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

function putBack(
  { hash, restore, replaces, formerManager, ...ref }: Reversal,
  target: UndoTarget,
  isFirst: boolean,
): Promise<boolean> {
  const { cluster, signal, warn } = target;
  let written = false;
  return retryOnConflict(async () => {
    const live = await cluster.get(ref, { signal });
    if (replaces && restore && (!live || hashOf(live) === hash || live.metadata.deletionTimestamp)) {
      await applyOne(cluster, restore, ['delete'], { signal });
      return true;
    }
    if (!live || !restore || (hashOf(live) !== hash && hashOf(live) !== hashOf(restore))) {
      if (isFirst)
        warn(`${nameOf(ref)} was ${live ? 'replaced' : 'deleted'} by someone else meanwhile, and is left so`);
      return false;
    }
    const isDue = hashOf(live) === hash;
    const { object, spared } = sparingOthers(restore, live);
    if (isDue && fieldMigrationOf(live, object, false).due) await inheritFields(cluster, object, { signal });
    // Not forced: a conflict means that someone wrote since the read.
    const apply = (one: KubeObject) => cluster.apply(one, { signal, force: false });
    const applyRest = (error: unknown) => {
      const lasting = hasStatus(error, 422) && withLastingFields(object, live);
      if (!lasting) throw error;
      warn(lasting.warning);
      return apply(lasting.object);
    };
    const stored = isDue ? await apply(object).catch(applyRest) : live;
    written ||= isDue;
    if (isDue && spared.length > 0) warn(`${nameOf(ref)} keeps ${someOf(spared)} as someone else set it meanwhile`);
    if (formerManager) await handBack(cluster, stored, formerManager, { signal });
    if (typeOf(ref) === 'StatefulSet.apps') await freeStatefulSet(cluster, stored, { signal });
    return written;
  });
}

async function remove(
  { hash, replaces: _replaces, ...ref }: Reversal,
  users: Map<string, string>,
  target: UndoTarget,
): Promise<boolean> {
  const { cluster, release, signal, warn } = target;
  const live = (await cluster.resource(ref, { signal })) && (await cluster.get(ref, { signal }));
  if (!live || hashOf(live) !== hash || !(isShared(live) || belongsTo(live, release))) return false;
  const user = users.get(keyOf(ref));
  if (!isNeverDeleted(ref) && !user) return cluster.delete(ref, { signal, uid: live.metadata.uid });
  const kept =
    typeOf(ref) === CRD
      ? 'stays: undo never deletes a CRD or one of its versions'
      : 'is new and stays: undo never deletes this kind';
  warn(user && !isNeverDeleted(ref) ? stillUsed(ref, user) : `${nameOf(ref)} ${kept}`);
  return false;
}
