import { dueOn, type Hook, hookOf, isEphemeral, isLastingHook, type Occasion } from '../../kubernetes/objects/hooks.js';
import { type KubeObject, keyOf, refOf } from '../../kubernetes/objects/object.js';
import { belongsTo, hashFor, type ReleaseId } from '../../kubernetes/objects/ownership-labels.js';
import { podTemplateOf } from '../../kubernetes/objects/pods.js';
import { currentRevision, type InventoryItem, type ReleaseRecord } from '../../release/record.js';
import { canonicalJson } from '../../system/data.js';
import { type Change, refOfChange } from '../change.js';
import type { LiveObject } from '../live.js';
import type { Placed } from '../placement.js';

/** `hook` has just the events at which this run applies it. */
export type Due = Placed & { hook?: Hook };

/** A release's manifests, by what one run does with each. */
export type Sorted = {
  /** The objects of the release: the ordinary ones, and hooks that stay. */
  members: Due[];
  /** Made anew, if the release changes. */
  ephemeral: Due[];
  /** Not for this occasion. */
  idle: Placed[];
};

type Seen = ReadonlyMap<string, LiveObject>;

/** Taking over running workloads is no install: its hooks would set up again what is in use. */
export function deployOccasion(placed: readonly Placed[], seen: Seen, record: ReleaseRecord, release: ReleaseId) {
  const isTakenOver = ({ object }: Placed) => {
    const live = seen.get(keyOf(object));
    return typeof live === 'object' && podTemplateOf(live) && !hookOf(object) && !belongsTo(live, release);
  };
  return currentRevision(record) || placed.some(isTakenOver) ? 'upgrade' : 'install';
}

export function sortByOccasion(placed: readonly Placed[], occasion: Occasion, seen: Seen): Sorted {
  const hooks = placed.filter(({ object }) => hookOf(object));
  const members = new Map<string, Due>(placed.flatMap((one) => (hookOf(one.object) ? [] : [[keyOf(one.object), one]])));
  const [ephemeral, idle]: [Due[], Placed[]] = [[], []];
  for (const one of hooks) {
    const [key, written] = [keyOf(one.object), hookOf(one.object)];
    // What only the install makes is never written again: it may hold a password that each rendering draws anew.
    const restored = occasion === 'rollback' && !isEphemeral(written);
    const hook =
      dueOn(written, occasion) ??
      (restored ? (dueOn(written, 'upgrade') ?? (seen.get(key) ? undefined : dueOn(written, 'install'))) : undefined);
    const twin = members.get(key);
    if (!hook) idle.push(one);
    // Charts copy an account or a ConfigMap as a hook, to have it before a Job. The object itself goes at that time.
    else if (twin) members.set(key, { ...twin, hook: twin.hook ?? { ...hook, life: 'lasting' } });
    else if (isEphemeral(hook)) ephemeral.push({ ...one, hook });
    else members.set(key, { ...one, hook });
  }
  return { members: [...members.values()], ephemeral, idle: idle.filter(({ object }) => !members.has(keyOf(object))) };
}

/** The same for renderings that differ only by chance, or in a task's name, which is often random or a revision's. */
function fingerprintOf(object: KubeObject): string {
  const { name, annotations } = object.metadata;
  const text = canonicalJson(annotations?.['ship/inputs'] ? [refOf(object), annotations['ship/inputs']] : object);
  return hashFor(hookOf(object)?.life === 'task' ? text.replaceAll(name, '') : text);
}

/** Tells whether an earlier release had this very hook. */
function knownHooks(inventory: readonly InventoryItem[]): (one: Placed) => boolean {
  const fingerprints = new Set(inventory.flatMap(({ hook, ran }) => (hook && ran) || []));
  // A hook that stays is an object of the release that made it. An earlier ship applied any hook as one.
  const objects = new Map(inventory.flatMap((item) => (item.hook ? [] : [[keyOf(item), item]])));
  return ({ object }) => {
    const item = objects.get(keyOf(object));
    return fingerprints.has(fingerprintOf(object)) || Boolean(item && (!item.ran || item.ran === hashFor(object.spec)));
  };
}

/** Hooks act only where the release changes. `members` have been compared with the cluster, and `gone` have left. */
export function planHooks<Member extends { one: Due; change?: Change }>(
  { ephemeral, idle }: Sorted,
  members: Member[],
  gone: Change[],
  occasion: Occasion,
  { inventory, history }: ReleaseRecord,
) {
  // Neither tool deletes a hook that is no longer rendered, and charts count on that for a password made once.
  const stays = ({ before }: Change) => before && isLastingHook(before);
  const deletions = gone.filter((one) => !stays(one));
  const outlasting = gone.flatMap((one): InventoryItem | [] => (stays(one) ? { ...refOfChange(one), hook: true } : []));
  const isKnown = knownHooks(inventory);
  const earlierHooks = new Set(inventory.filter(({ hook }) => hook).map(keyOf));
  // As a pre-upgrade ConfigMap after the install: it is missing, but that is no change.
  const isDormant = ({ one, change }: Member) =>
    one.hook && change && earlierHooks.has(keyOf(one.object)) && isKnown(one);
  const objectsChange =
    members.some((member) => member.change && !isDormant(member)) ||
    deletions.some((ref) => occasion === 'rollback' || !earlierHooks.has(keyOf(ref)));
  // Undo and destroy take their hooks from the record, so another one is a change too. So is going back past one.
  const recorded = idle.flatMap((one): Change | [] => {
    const written = hookOf(one.object);
    const isPassed = occasion === 'rollback' && isEphemeral(written);
    const hook = isPassed ? dueOn(written, 'upgrade', 'delete') : dueOn(written, 'rollback', 'delete');
    return hook && !objectsChange && !isKnown(one) ? { ...refOf(one.object), action: 'update', hook } : [];
  });
  // A failed release that was left as it was may have stopped short of its hooks.
  const isStuck = history.findLast(({ status }) => status !== 'undone' && status !== 'pending')?.status === 'stuck';
  const changes = objectsChange || recorded.length > 0 || isStuck || !ephemeral.every(isKnown);
  const itemOf = ({ object }: Placed): InventoryItem => ({ ...refOf(object), hook: true, ran: fingerprintOf(object) });
  if (changes)
    return {
      members,
      runs: ephemeral,
      recorded,
      deletions,
      inventory: [...[...ephemeral, ...idle].map(itemOf), ...outlasting],
    };

  const standing = members.filter((member) => !isDormant(member));
  const keysOf = (some: Placed[]) => new Set(some.map(({ object }) => keyOf(object)));
  const [own, hooks] = [keysOf(standing.map(({ one }) => one)), keysOf([...ephemeral, ...idle])];
  for (const item of outlasting) hooks.add(keyOf(item));
  const kept = inventory.filter((item) => (item.hook || hooks.has(keyOf(item))) && !own.has(keyOf(item)));
  return { members: standing, runs: [], recorded, deletions: [], inventory: kept };
}
