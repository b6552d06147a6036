import { type Cluster, hasStatus } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, type ObjectRef, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { isNeverDeleted } from '../../kubernetes/objects/ownership-labels.js';
import { isDeployed, objectsOf, type Revision, readHistory } from '../../manifests/chart/history.js';
import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { someOf } from '../../system/quantities.js';
import type { Context } from '../../tasks/run-context.js';
import { releaseOf } from '../../tasks/run-context.js';
import { deleteObjects } from '../prune.js';
import { freeStatefulSet } from '../stateful-set.js';
import { isOf } from './compare.js';
import { placed } from './diff.js';
import { readNow, rollBack } from './operations.js';
import { settledHistory } from './pending.js';

const ATTEMPTS = 10;

/** What an undo needs to know. Stored in the record. */
export type Upgrade = {
  /** The Helm revision that it makes. */
  version: number;
  /** The revision that it upgrades. One that Helm calls failed may well be serving. Absent at a first install. */
  back?: number;
  /** Objects that were there before the release had them, as they were. */
  adopted: KubeObject[];
};

/** Rolls back, or takes a first install away. What the release adopted is put back rather than deleted. */
export async function undoUpgrade({ version, back, adopted }: Upgrade, context: Context): Promise<void> {
  const [cluster, release] = await Promise.all([context.cluster(), releaseOf(context)]);
  const history = await settledHistory(context, version);
  const [made, to, last] = [
    ...[version, back].map((number) => history.find((one) => one.version === number)),
    history.at(-1),
  ];
  if (!made || !last) return;
  const isUndo = (revision: Revision) => revision.stored().info.description === `Rollback to ${back}`;
  if (last !== made && isDeployed(last) && !isUndo(last)) {
    context.warn(`Helm revision ${last.version} was deployed by someone else meanwhile, and is left so`);
    return;
  }

  if (back && !to)
    throw new ShipError({
      reason: 'RevisionGone',
      message: `Helm no longer has revision ${back} to roll back to`,
      remedy: 'Deploy a fix, and let HELM_MAX_HISTORY be at least 2.',
    });

  const earlier = new Set([...(await placed(objectsOf(to), context)), ...adopted].map(keyOf));
  const fresh = (await placed(objectsOf(made), context)).filter((object) => !earlier.has(keyOf(object))).map(refOf);
  const created = [...(await readNow(fresh, context)).values()].filter((live) => isOf(live, release));
  const staying = created.filter(isNeverDeleted);
  for (const object of staying) context.warn(`${nameOf(object)} is new and stays: undo never deletes this kind`);

  if (!to) {
    // `helm uninstall` would delete volumes too, and what was adopted.
    const removed = created.filter((object) => !staying.includes(object));
    await deleteObjects(cluster, removed, context);
    if (removed.length > 0) context.undid(`removed ${someOf(removed.map(nameOf), 8)}`);
  } else if (!(last !== made && isDeployed(last))) {
    await rollBack(to, last, [...staying, ...adopted].map(refOf), context);
    context.undid(`rolled the Helm release ${release.name} back to revision ${back}`);
  }
  await restore(adopted, context);
  if (!to) await cluster.delete(refOf(made.record), context);

  const sets = (await restoredBy({ version, back, adopted }, context)).filter(
    (ref) => typeOf(ref) === 'StatefulSet.apps',
  );
  for (const set of (await readNow(sets, context)).values()) await freeStatefulSet(cluster, set, context);
}

/** The objects that an undo has put back. */
export async function restoredBy({ back, adopted }: Upgrade, context: Context): Promise<ObjectRef[]> {
  const history = back ? await readHistory(await context.cluster(), await releaseOf(context), context) : [];
  return [...(await placed(objectsOf(history.findLast(isDeployed)), context)), ...adopted].map(refOf);
}

async function restore(adopted: KubeObject[], context: Context): Promise<void> {
  const cluster = await context.cluster();
  const done = await Promise.all(adopted.map((before) => putBack(cluster, before, context)));
  const restored = adopted.filter((_object, index) => done[index]).map(nameOf);
  if (restored.length > 0) context.undid(`restored ${someOf(restored, 8)}`);
}

/** Some kinds take no update without the current version, which a controller's write of the status moves on. */
async function putBack(cluster: Cluster, { status: _status, ...before }: KubeObject, call: Call): Promise<boolean> {
  for (let attempt = 1; ; attempt++) {
    const live = await cluster.get(refOf(before), call);
    if (!live || live.metadata.uid !== before.metadata.uid) return false;
    const { resourceVersion, generation } = live.metadata;
    try {
      await cluster.replace({ ...before, metadata: { ...before.metadata, generation, resourceVersion } }, call);
      return true;
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === ATTEMPTS) throw error;
    }
  }
}
