import pLimit from 'p-limit';
import type { Access } from '../cluster/cluster.js';
import type { Failure } from '../failure/error.js';
import { type Image, referenceOf } from '../image/image.js';
import type { Manifest } from '../manifests/manifest.js';
import type { Finding } from '../objects/finding.js';
import { type KubeObject, keyOf, nameOf, refOf } from '../objects/object.js';
import { accessToFollow } from '../rollout/describe.js';
import type { Subject } from '../rollout/verdict.js';
import { someOf } from '../text/quantities.js';
import { accessFailure, accessKey, accessTo, accessToDelete, accessToDeploy, deniedOf, verbsFor } from './access.js';
import type { Change, InventoryItem } from './change.js';
import { type Compared, compare, isJob } from './compare.js';
import type { ReadContext } from './context.js';
import type { Sighting } from './live.js';
import { hashFor, marked, otherOwner, type ReleaseId } from './marks.js';
import { isNamespace, strayed, withMaker } from './namespaces.js';
import { findingOn, type Placed, place, settled, versionsOf } from './placement.js';
import { excuser } from './prerequisites.js';
import { findObsolete, leftBehind } from './prune.js';
import { findAutoscaled, replicasOf, withReplicas } from './replicas.js';

// Enough to keep the connection full, without holding every object's dry run in memory at once.
const AT_ONCE = 64;
const NO_PERMISSION = 'no permission to ask the server';

type Result = Compared & { one: Placed; live?: KubeObject; hidden: boolean };

/** The release beside the cluster. */
export type Survey = {
  changes: Change[];
  findings: Finding[];
  /** The objects that already stand as wanted. */
  standing: Subject[];
  inventory: InventoryItem[];
  /** What stops a deploy, but not a dry run. */
  refusal?: Failure;
};

export async function releaseOf(context: ReadContext): Promise<ReleaseId> {
  return { namespace: await context.namespace(), name: context.project.environment.release };
}

/** Finds what applying `manifests` would change, and what the cluster has against that. Writes nothing. */
export async function survey(
  { manifests, images }: { manifests: readonly Manifest[]; images: readonly Image[] },
  context: ReadContext,
): Promise<Survey> {
  const [cluster, release, past] = await Promise.all([context.cluster(), releaseOf(context), context.past()]);
  const { placed, findings } = await place(manifests, cluster, release.namespace, context);
  const unbuilt = images.filter(({ digest }) => !digest).map(referenceOf);
  const objects = placed.map(({ object }) => object);
  const recorded = new Map(past.record.inventory.map((item) => [keyOf(item), item]));
  const left = leftBehind(past.record.inventory, objects);

  const obsolete = findObsolete(left, release, context);
  const pruned = obsolete.then(({ deletions }) => deletions);
  const [denied, seen, isAutoscaled, { unreadable }, deletions] = await Promise.all([
    accessToDelete(left, cluster, context).then((more) =>
      deniedOf(cluster, [...accessToDeploy(placed), ...more], context),
    ),
    lookAt(placed, context),
    findAutoscaled(objects, pruned, cluster, context),
    obsolete,
    pruned,
  ]);
  const deniedKeys = new Set(denied.map(accessKey));
  const isDenied = (access: Access) => deniedKeys.has(accessKey(access));

  const results = await pLimit(AT_ONCE).map(placed, async (one): Promise<Result> => {
    const { object } = one;
    const sighting = seen.get(keyOf(object));
    const isFreshHome = past.madeNamespace && isNamespace(object) && object.metadata.name === release.namespace;
    const live = isFreshHome || sighting === 'unreadable' ? undefined : sighting;
    const known = recorded.get(keyOf(object));
    const hidden = sighting === 'unreadable';
    if (known && !live && (hidden || (isJob(object) && known.ran === hashFor(object.spec)))) return { one, hidden };

    const autoscaled = isAutoscaled(object, live) ? { replicas: replicasOf(object) } : undefined;
    const wanted = withMaker(marked(autoscaled ? withReplicas(object, undefined) : object, release), live, release);
    const mayTry = !hidden && !(live ? ['patch'] : ['create', 'patch']).some((verb) => isDenied(accessTo(one, verb)));
    const unchecked = one.awaits ? 'its CRD comes in this release' : mayTry ? undefined : NO_PERMISSION;
    return {
      one,
      live,
      hidden,
      ...(await compare({ wanted, live, autoscaled, unchecked, unbuilt }, cluster, context)),
    };
  });

  const changes = results.flatMap(({ change }) => change ?? []);
  const excuse = excuser(changes, release.namespace);
  for (const { one, change, refusal } of results) if (change && refusal) change.unchecked = excuse(refusal, one.object);
  const lacking = [
    ...results.flatMap(({ one, change, hidden }) =>
      (hidden ? ['get', 'patch'] : []).concat(change ? verbsFor(change) : []).map((verb) => accessTo(one, verb)),
    ),
    ...(await accessToDelete([...deletions, ...unreadable], cluster, context)),
    ...accessToFollow(objects.map(refOf)),
  ].filter(isDenied);
  const uncompared = [...results.flatMap(({ one, hidden }) => (hidden ? one.object : [])), ...unreadable].map(nameOf);
  if (uncompared.length > 0) context.warn(`not compared, for lack of permission to read: ${someOf(uncompared)}`);

  return {
    changes: [...changes, ...deletions],
    findings: [
      ...findings,
      ...strayed(placed, context),
      ...results.flatMap((result) => findingsOf(result, release, context.options.adopt)),
    ],
    standing: results.flatMap(({ one, live, change }) => (live && !change ? refOf(one.object) : [])),
    inventory: [
      ...objects.map((object) => ({ ...refOf(object), ...(isJob(object) && { ran: hashFor(object.spec) }) })),
      ...past.record.inventory.filter(({ step }) => step),
    ],
    refusal: lacking.length > 0 ? accessFailure(lacking, cluster.identity.context) : undefined,
  };
}

/** Where a CRD only gains a version, its objects may exist already, and are read in one that is served. */
async function lookAt(placed: readonly Placed[], context: ReadContext): Promise<Map<string, Sighting>> {
  const live = await context.live();
  const served = placed.flatMap(({ object, awaits }) => (awaits ? [] : refOf(object)));
  const seen = await live.look(served, context);
  const earlier = placed.flatMap(({ object, awaits }) => {
    const definition = awaits && seen.get(keyOf(settled(awaits, undefined)));
    const [apiVersion] = typeof definition === 'object' ? versionsOf(definition) : [];
    return apiVersion ? { ...refOf(object), apiVersion } : [];
  });
  for (const [key, sighting] of await live.look(earlier, context)) seen.set(key, sighting);
  return seen;
}

function findingsOf({ one, live, change, refusal }: Result, release: ReleaseId, adopt: boolean): Finding[] {
  const owner = live && !adopt && otherOwner(live, one.object, release);
  if (owner) {
    const remedy = 'Leave it out of this release, or take it over with --adopt.';
    return [findingOn(one, 'ownership', `belongs to ${owner}`, remedy)];
  }
  if (live?.metadata.deletionTimestamp && !isJob(live)) {
    const waits = live.metadata.finalizers?.length ? `, and waits for ${someOf(live.metadata.finalizers)}` : '';
    return [findingOn(one, 'terminating', `is being deleted${waits}`, 'Run again once it is gone.')];
  }
  if (!refusal || change?.unchecked) return [];
  return [{ ...findingOn(one, 'admission', refusal.message, refusal.failure.remedy), reason: refusal.failure.reason }];
}
