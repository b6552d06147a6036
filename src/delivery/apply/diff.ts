import pLimit from 'p-limit';
import { type Image, referenceOf } from '../../image/image.js';
import { withoutDuplicates } from '../../kubernetes/apply/duplicates.js';
import { NO_PERMISSION } from '../../kubernetes/apply/schema.js';
import type { Access } from '../../kubernetes/cluster.js';
import { hookOf, isEphemeral, isSkipped } from '../../kubernetes/objects/hooks.js';
import { type KubeObject, keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { belongsTo, hashFor, marked, otherOwner } from '../../kubernetes/objects/ownership-labels.js';
import { isJob, replicasOf, withReplicas } from '../../kubernetes/objects/pods.js';
import type { Finding } from '../../lint/finding.js';
import type { Manifest } from '../../manifests/manifest.js';
import { accessToFollow } from '../../rollout/describe.js';
import type { Call } from '../../system/logger.js';
import { someOf } from '../../system/quantities.js';
import { accessFailure, accessKey, accessTo, accessToDelete, accessToDeploy, deniedOf, verbsFor } from '../access.js';
import { type Diff, refOfChange } from '../change.js';
import { findUsers, stillUsed } from '../in-use.js';
import { withLastingFields } from '../lasting.js';
import type { LiveObject, LiveObjects } from '../live.js';
import { type AskedNamespace, isNamespace, withMaker, wrongNamespace } from '../namespaces.js';
import { portInTheWay } from '../node-ports.js';
import { findingOn, type Placed, place, settled, versionsOf } from '../placement.js';
import { dryRunExcuses } from '../prerequisites.js';
import { findObsolete, leftBehind } from '../prune.js';
import { findAutoscaled } from '../replicas.js';
import type { DiffTarget } from '../target.js';
import { type Compared, compare } from './compare.js';
import { type Due, deployOccasion, planHooks, sortByOccasion } from './due-hooks.js';
import { hookChange, tryHook } from './hook-changes.js';

// Enough to keep the connection full, without holding every object's dry run in memory at once.
const AT_ONCE = 64;

type Result = Compared & { one: Due; live?: KubeObject; hidden: boolean };

/** Finds what applying `manifests` would change, and what the cluster has against that. Writes nothing. */
export async function diffWithCluster(
  { manifests, images }: { manifests: readonly Manifest[]; images: readonly Image[] },
  rollback: boolean,
  target: DiffTarget & { asked: AskedNamespace },
): Promise<Diff> {
  const { cluster, release, past } = target;
  // Hooks of one name run at different times.
  const identify = (object: KubeObject) => `${keyOf(object)} ${hookOf(object)?.events}`;
  const { placed, findings } = await place(manifests, cluster, release.namespace, target, identify);
  const skipped = new Set<string | undefined>(
    manifests.flatMap(({ object }) => (isSkipped(object) ? nameOf(object) : [])),
  );
  const unbuilt = images.filter(({ digest }) => !digest).map(referenceOf);
  const objects = placed.map(({ object }) => object);
  const recorded = new Map(past.record.inventory.map((item) => [keyOf(item), item]));
  const moving = new Set(target.moving.map(keyOf));
  const left = leftBehind(past.record.inventory, objects).filter((item) => !moving.has(keyOf(item)));

  const obsolete = findObsolete(left, target);
  const pruned = obsolete.then(({ deletions }) => deletions);
  const [denied, seen, isAutoscaled, { unreadable }, gone] = await Promise.all([
    accessToDelete(left, cluster, target).then((more) =>
      deniedOf(cluster, [...accessToDeploy(placed), ...more], target),
    ),
    lookAt(placed, target.live, target),
    findAutoscaled(objects, pruned, cluster, target),
    obsolete,
    pruned,
  ]);
  const deniedKeys = new Set(denied.map(accessKey));
  const isDenied = (access: Access) => deniedKeys.has(accessKey(access));

  const whyUnchecked = (one: Placed, verbs: string[], hidden: boolean) => {
    if (one.awaits) return 'its CRD comes in this release';
    return hidden || verbs.some((verb) => isDenied(accessTo(one, verb))) ? NO_PERMISSION : undefined;
  };

  const occasion = rollback ? 'rollback' : deployOccasion(placed, seen, past.record, release);
  const sorted = sortByOccasion(placed, occasion, seen);
  const members = await pLimit(AT_ONCE).map(sorted.members, async (one): Promise<Result> => {
    const { object, repeated } = withoutDuplicates(one.object);
    const seenObject = seen.get(keyOf(object));
    const isFreshHome = past.madeNamespace && isNamespace(object) && object.metadata.name === release.namespace;
    const live = isFreshHome || seenObject === 'unreadable' ? undefined : seenObject;
    const known = recorded.get(keyOf(object));
    const hidden = seenObject === 'unreadable';
    if (known && !live && (hidden || (isJob(object) && known.ran === hashFor(object.spec)))) return { one, hidden };

    const autoscaled = isAutoscaled(object, live) ? { replicas: replicasOf(object) } : undefined;
    const wantedOf = (written: KubeObject) =>
      withMaker(marked(autoscaled ? withReplicas(written, undefined) : written, release), live, release);
    const unchecked = whyUnchecked(one, live ? ['patch'] : ['create', 'patch'], hidden);
    const compared = (written: KubeObject) =>
      compare({ wanted: wantedOf(written), live, autoscaled, unchecked, unbuilt }, cluster, target);
    let result = await compared(object);
    const lasting = rollback && live && result.refusal?.status === 422 && withLastingFields(object, live);
    if (lasting) {
      target.warn(lasting.warning);
      result = await compared(lasting.object);
    }
    if (result.change && repeated.length > 0)
      result.change.notes = [...(result.change.notes ?? []), `has ${someOf(repeated)} twice, and gets the later one`];
    if (result.change && !live && !one.hook && object.metadata.generateName)
      result.change.notes = [...(result.change.notes ?? []), 'has generateName, and keeps this name in later releases'];
    return { one, live, hidden, ...result, change: result.change && { ...result.change, hook: one.hook } };
  });

  const hooks = planHooks(sorted, members, gone, occasion, past.record);
  const runs = await pLimit(AT_ONCE).map(hooks.runs, async (one): Promise<Result> => {
    const seenObject = seen.get(keyOf(one.object));
    const [live, hidden] = seenObject === 'unreadable' ? [undefined, true] : [seenObject, false];
    const unchecked = whyUnchecked(one, ['create', 'patch'], hidden);
    const change = { ...hookChange(one.object, one.hook, release), unchecked };
    return { one, live, hidden, ...(await tryHook(change, live, unchecked ? undefined : cluster, target)) };
  });
  const [results, unwanted] = [[...hooks.members, ...runs], hooks.deletions];
  const changes = results.flatMap(({ change }) => change ?? []);
  // A CronJob's running Jobs outlast its change.
  const users = await findUsers(unwanted, [...changes.filter(({ kind }) => kind !== 'CronJob'), ...unwanted], target);
  const [deletions = [], used = []] = [false, true].map((isUsed) =>
    unwanted.filter((ref) => users.has(keyOf(ref)) === isUsed),
  );
  for (const ref of used) target.warn(stillUsed(ref, users.get(keyOf(ref)) ?? ''));
  const excuse = dryRunExcuses(changes, release.namespace);
  for (const { one, change, refusal } of results) if (change && refusal) change.unchecked = excuse(refusal, one.object);
  const lacking = [
    ...results.flatMap(({ one, change, hidden }) =>
      (hidden ? ['get', 'patch'] : []).concat(change ? verbsFor(change) : []).map((verb) => accessTo(one, verb)),
    ),
    ...(await accessToDelete([...deletions, ...unreadable], cluster, target)),
    ...accessToFollow(results.map(({ one }) => refOf(one.object))),
  ].filter(isDenied);
  const uncompared = [...results.flatMap(({ one, hidden }) => (hidden ? one.object : [])), ...unreadable].map(nameOf);
  if (uncompared.length > 0) target.warn(`not compared, for lack of permission to read: ${someOf(uncompared)}`);

  return {
    changes: [...changes, ...hooks.recorded, ...deletions],
    findings: [
      ...findings.filter(({ object }) => !skipped.has(object)),
      ...wrongNamespace(placed, target.asked),
      ...results.flatMap((result) => portInTheWay(result.one, deletions) ?? findingsOf(result, target)),
    ],
    standing: results.flatMap(({ one, live, change }) => (live && !change ? refOf(one.object) : [])),
    inventory: [
      ...hooks.members.map(({ one: { object } }) => ({
        ...refOf(object),
        ...(isJob(object) && { ran: hashFor(object.spec) }),
      })),
      ...hooks.inventory,
      ...used.map(refOfChange),
      ...past.record.inventory.filter(({ step }) => step),
    ],
    refusal: lacking.length > 0 ? accessFailure(lacking, cluster.identity.context) : undefined,
  };
}

/** Where a CRD only gains a version, its objects may exist already, and are read in one that is served. */
async function lookAt(placed: readonly Placed[], live: LiveObjects, call: Call): Promise<Map<string, LiveObject>> {
  const served = placed.flatMap(({ object, awaits }) => (awaits ? [] : refOf(object)));
  const seen = await live.look(served, call);
  const earlier = placed.flatMap(({ object, awaits }) => {
    const definition = awaits && seen.get(keyOf(settled(awaits, undefined)));
    const [apiVersion] = typeof definition === 'object' ? versionsOf(definition) : [];
    return apiVersion ? { ...refOf(object), apiVersion } : [];
  });
  for (const [key, seenObject] of await live.look(earlier, call)) seen.set(key, seenObject);
  return seen;
}

function findingsOf({ one, live, change, refusal }: Result, { release, adopts }: DiffTarget): Finding[] {
  const adopt = live && adopts(live);
  const owner = live && !adopt && otherOwner(live, one.object, release);
  if (owner) {
    const remedy = 'Leave it out of this release, or take it over with --adopt.';
    return [findingOn(one, 'ownership', `belongs to ${owner}`, remedy)];
  }
  if (live && !adopt && isEphemeral(one.hook) && !hookOf(live) && !belongsTo(live, release)) {
    const remedy = 'Rename the hook, or allow that with --adopt.';
    return [findingOn(one, 'ownership', "is a hook, and would replace someone else's object of that name", remedy)];
  }
  if (live?.metadata.deletionTimestamp && !isJob(live) && !isEphemeral(one.hook)) {
    const waits = live.metadata.finalizers?.length ? `, and waits for ${someOf(live.metadata.finalizers)}` : '';
    return [findingOn(one, 'terminating', `is being deleted${waits}`, 'Run again once it is gone.')];
  }
  if (!refusal || change?.unchecked) return [];
  return [{ ...findingOn(one, 'admission', refusal.message, refusal.failure.remedy), reason: refusal.failure.reason }];
}
