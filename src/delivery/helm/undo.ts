import { type Cluster, hasStatus, retryOnConflict } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, type ObjectRef, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { belongsToHelm, isNeverDeleted } from '../../kubernetes/objects/ownership-labels.js';
import { helmVersion } from '../../manifests/chart/helm.js';
import {
  hookObjectsOf,
  isDeployed,
  isServerSide,
  objectsOf,
  type Revision,
  readHistory,
} from '../../manifests/chart/history.js';
import type { Past } from '../../release/record.js';
import { ShipError } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';
import { someOf } from '../../system/quantities.js';
import { findUsers, stillUsed } from '../in-use.js';
import { withLastingFields } from '../lasting.js';
import { LiveObjects } from '../live.js';
import { deleteObjects } from '../prune.js';
import { makeRoomFor } from '../replace.js';
import { freeStatefulSet } from '../stateful-set.js';
import type { Target, UndoTarget } from '../target.js';
import { restoreHookConfiguration } from './hook-configuration.js';
import { afterHelm } from './live-edits.js';
import { rollBack } from './operations.js';
import { settledHistory } from './pending.js';
import { planOf } from './plan.js';
import { byKey, placed, readNow, restoreRecords } from './records.js';

/** What an undo needs to know. Stored in the record. */
export type Upgrade = {
  /** The Helm revision that it makes. */
  version: number;
  /** The revision that it upgrades. One that Helm calls failed may well be serving. Absent at a first install. */
  back?: number;
  /** Objects that were there before the release had them, as they were. */
  adopted: KubeObject[];
  /** Objects that it deletes for Helm to make again, as its undo must too. */
  replaced?: (ObjectRef & { uid?: string })[];
};

/** Rolls back, or takes a first install away. What the release adopted is put back rather than deleted. */
export async function undoUpgrades(upgrades: Upgrade[], target: UndoTarget & { past(): Promise<Past> }): Promise<void> {
  const { cluster, release } = target;
  const [back, adopted] = [upgrades[0]?.back, upgrades.flatMap((one) => one.adopted)];
  const history = await settledHistory(target, upgrades.at(-1)?.version);
  const own = ownRevisions(upgrades, history);
  const [made, to, last] = [own.at(-1), history.find(({ version }) => version === back), history.at(-1)];
  const isLater = last && last !== made && upgrades.every(({ version }) => last.version > version);
  if (isLater && isDeployed(last) && (!back || rollbackOf(last) !== back)) {
    const message = `Helm revision ${last.version} was deployed by someone else meanwhile, and is left so`;
    // Where this is the whole of `ship undo`, nothing would be back.
    if ((await target.past()).undoingTo !== 0) return target.warn(message);
    throw new ShipError({ reason: 'UndoFailed', message, remedy: `Go back with "helm rollback ${release.name}".` });
  }
  if (!made || !last) return undoPreparations(upgrades, history, target);

  if (back && !to)
    throw new ShipError({
      reason: 'RevisionGone',
      message: `Helm no longer has revision ${back} to roll back to`,
      remedy: 'Deploy a fix, and let HELM_MAX_HISTORY be at least 2.',
    });

  const earlier = new Set([...(await placed(objectsOf(to), target)), ...adopted].map(keyOf));
  const fresh = (await placed(own.flatMap(objectsOf), target))
    .filter((object) => !earlier.has(keyOf(object)))
    .map(refOf);
  const created = [...(await readNow(fresh, target)).values()].filter((live) => belongsToHelm(live, release));
  const staying = created.filter(isNeverDeleted);
  for (const object of staying) target.warn(`${nameOf(object)} is new and stays: undo never deletes this kind`);

  if (!to) {
    // `helm uninstall` would delete volumes too, and what was adopted.
    const going = created.filter((object) => !staying.includes(object)).map(refOf);
    const users = await findUsers(going, [...going, ...adopted.map(refOf)], target);
    for (const ref of going) if (users.has(keyOf(ref))) target.warn(stillUsed(ref, users.get(keyOf(ref)) ?? ''));
    const removed = created.filter((object) => !staying.includes(object) && !users.has(keyOf(object)));
    await deleteObjects(cluster, removed, target);
    if (removed.length > 0) target.undid(`removed ${someOf(removed.map(nameOf), 8)}`);
  } else if (last !== made && isDeployed(last)) await restoreRecords(history, target);
  else await goBack(to, { own, history, spared: [...staying, ...adopted].map(refOf), upgrades }, target);
  await restore(adopted, target);
  if (!to) for (const { record } of own) await cluster.delete(refOf(record), target);

  const sets = (await restoredBy(upgrades, target)).filter((ref) => typeOf(ref) === 'StatefulSet.apps');
  for (const set of (await readNow(sets, target)).values()) await freeStatefulSet(cluster, set, target);
}

const rollbackOf = (revision: Revision) =>
  Number(/^Rollback to (\d+)$/.exec(revision.stored().info.description ?? '')?.[1]);

/** Where the undo of a later release has brought one of them back, all since then count too. */
function ownRevisions(upgrades: Upgrade[], history: Revision[]): Revision[] {
  const isOwn = ({ version }: Revision) => upgrades.some((one) => one.version === version);
  const leadsToOwn = (revision: Revision | undefined): boolean =>
    revision !== undefined &&
    (isOwn(revision) ||
      leadsToOwn(history.find(({ version }) => version < revision.version && version === rollbackOf(revision))));
  return leadsToOwn(history.at(-1)) ? history.slice(history.findIndex(isOwn)) : history.filter(isOwn);
}

type Undoing = { own: Revision[]; history: Revision[]; spared: ObjectRef[]; upgrades: Upgrade[] };

async function goBack(to: Revision, { own, history, spared, upgrades }: Undoing, target: UndoTarget): Promise<void> {
  const { cluster, release } = target;
  const earlier = byKey(await placed(objectsOf(to), target));
  for (const { uid, ...ref } of upgrades.flatMap(({ replaced = [] }) => replaced)) {
    const [object, live] = [earlier.get(keyOf(ref)), await cluster.get(ref, target)];
    if (object && live && (live.metadata.uid !== uid || live.metadata.deletionTimestamp))
      await makeRoomFor(cluster, object, target);
  }
  const transition = {
    // Of each object, the last that was written counts. Helm's own last revision may be a rollback that was cut off.
    from: own.toReversed().flatMap(objectsOf),
    to: objectsOf(to),
    hooks: { from: own.toReversed().flatMap(hookObjectsOf), to: hookObjectsOf(to) },
    spared,
    goingBack: true,
    serverSide: (await helmVersion()).major > 3 && isServerSide(to),
  };
  const plan = await planOf(transition, new LiveObjects(cluster, release.name), target);
  for (const warning of plan.warnings) target.warn(warning);
  const hooks = await restoreHookConfiguration(to, own, target);
  if (hooks.length > 0) target.undid(`restored ${someOf(hooks.map(nameOf), 8)}`);
  await rollBack(to, { plan, history }, target);
  await afterHelm(plan, target);
  target.undid(`rolled the Helm release ${release.name} back to revision ${to.version}`);
}

/** Helm made no revision, but ship may have amended its records, and deleted what it was to make again. */
async function undoPreparations(upgrades: Upgrade[], history: Revision[], target: UndoTarget): Promise<void> {
  const to = history.findLast(isDeployed);
  if (to && upgrades.some(({ replaced }) => replaced?.length))
    await goBack(to, { own: [to], history, spared: [], upgrades }, target);
  else await restoreRecords(history, target);
}

/** The objects that an undo has put back. */
export async function restoredBy(upgrades: Upgrade[], target: Target): Promise<ObjectRef[]> {
  const adopted = upgrades.flatMap((one) => one.adopted);
  const history = upgrades[0]?.back ? await readHistory(target.cluster, target.release, target) : [];
  return [...(await placed(objectsOf(history.findLast(isDeployed)), target)), ...adopted].map(refOf);
}

async function restore(adopted: KubeObject[], target: UndoTarget): Promise<void> {
  const { cluster } = target;
  const done = await Promise.all(adopted.map((before) => putBack(cluster, before, target)));
  const restored = adopted.filter((_object, index) => done[index]).map(nameOf);
  if (restored.length > 0) target.undid(`restored ${someOf(restored, 8)}`);
}

/** Some kinds take no update without the current version, which a controller's write of the status moves on. */
function putBack(cluster: Cluster, { status: _status, ...before }: KubeObject, call: Logger): Promise<boolean> {
  return retryOnConflict(async () => {
    const live = await cluster.get(refOf(before), call);
    if (!live || live.metadata.uid !== before.metadata.uid) return false;
    const { resourceVersion, generation } = live.metadata;
    const object = { ...before, metadata: { ...before.metadata, generation, resourceVersion } };
    await cluster.replace(object, call).catch((error: unknown) => {
      const lasting = hasStatus(error, 422) && withLastingFields(object, live);
      if (!lasting) throw error;
      call.warn(lasting.warning);
      return cluster.replace(lasting.object, call);
    });
    // That made ship the manager of what it changed, and the old tool's next apply would conflict.
    const { managedFields } = before.metadata;
    if (managedFields) await cluster.patch(refOf(before), { metadata: { managedFields } }, call);
    return true;
  });
}
