import { referenceOf } from '../../image/image.js';
import type { Access } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { isNeverDeleted, isShared, otherOwner, type ReleaseId } from '../../kubernetes/objects/ownership-labels.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import {
  currentOf,
  historyIfReadable,
  hookObjectsOf,
  isDeployed,
  isServerSide,
  objectsOf,
  type Revision,
} from '../../manifests/chart/history.js';
import { accessToFollow } from '../../rollout/describe.js';
import { subjectOf } from '../../rollout/subject.js';
import { contentHash } from '../../system/data.js';
import { someOf } from '../../system/quantities.js';
import { accessFailure, accessKey, accessTo, accessToDeploy, deniedOf, verbsFor } from '../access.js';
import type { Change, Diff } from '../change.js';
import type { Bumped } from '../delivery.js';
import { LiveObjects } from '../live.js';
import { findingOn, place } from '../placement.js';
import { dryRunExcuses } from '../prerequisites.js';
import { findAutoscaled } from '../replicas.js';
import type { DiffTarget, Target } from '../target.js';
import { compare, isOf } from './compare.js';
import { versionOf, type Wanted, wantedOf } from './wanted.js';

export const KEEP = 'helm.sh/resource-policy';

/** Each object with the namespace that its kind calls for. One whose kind is not served is left out. */
export async function placed(objects: KubeObject[], target: Target): Promise<KubeObject[]> {
  const manifests = objects.map((object) => ({ object }));
  const result = await place(manifests, target.cluster, target.release.namespace, target);
  return result.placed.map(({ object }) => object);
}

const mayGo = (live: KubeObject) => !isNeverDeleted(live) && live.metadata.annotations?.[KEEP] !== 'keep';

/** The live objects that only a failed revision has. Helm compares an upgrade with the current one, and so leaves them. */
export async function findStrays(history: Revision[], target: Target): Promise<KubeObject[]> {
  const current = currentOf(history);
  const failed = history
    .slice(history.findLastIndex(isDeployed) + 1)
    .filter(({ status }) => status === 'failed')
    .flatMap(objectsOf);
  if (failed.length === 0) return [];
  const [theirs, known] = await Promise.all([placed(failed, target), placed(objectsOf(current), target)]);
  const keys = new Set(known.map(keyOf));
  const refs = theirs.filter((object) => !keys.has(keyOf(object))).map(refOf);
  const live = await new LiveObjects(target.cluster, target.release.name).find(refs, target);
  return [...live.values()].filter((object) => isOf(object, target.release) && mayGo(object));
}

/** Finds what Helm would change, and what the cluster has against that. Writes nothing. */
export async function diffWithHelm(bumped: Bumped, rollback: boolean, target: DiffTarget): Promise<Diff> {
  const { cluster, release, past } = target;
  const readable = await historyIfReadable(cluster, release, target);
  const history = readable ?? [];
  const next = wantedOf(bumped, history, rollback);
  const current = currentOf(history);
  const [{ placed: all, findings }, before, strays] = await Promise.all([
    place([...next.definitions, ...next.manifests], cluster, release.namespace, target),
    placed(objectsOf(current), target),
    findStrays(history, target),
  ]);
  const objects = all.map(({ object }) => object);
  const stored = new Map(before.map((object) => [keyOf(object), object]));
  const [denied, seen, isAutoscaled] = await Promise.all([
    deniedOf(cluster, accessToDeploy(all), target),
    target.live.look([...objects, ...before].map(refOf), target),
    findAutoscaled(objects, Promise.resolve([]), cluster, target),
  ]);
  const live = new Map([...seen].flatMap(([key, object]) => (typeof object === 'object' ? [[key, object]] : [])));
  const hidden = all.filter(({ object }) => seen.get(keyOf(object)) === 'unreadable');
  const uncompared = [...(readable ? [] : ["Helm's history"]), ...hidden.map(({ object }) => nameOf(object))];
  if (uncompared.length > 0) target.warn(`not compared, for lack of permission to read: ${someOf(uncompared)}`);
  const deniedKeys = new Set(denied.map(accessKey));
  const isDenied = (access: Access) => deniedKeys.has(accessKey(access));
  const unbuilt = bumped.images.filter(({ digest }) => !digest).map(referenceOf);
  const definitions = new Set(next.definitions.map(({ object }) => keyOf(object)));

  const managed = all.filter(({ object }) => !definitions.has(keyOf(object)) || !(current || live.has(keyOf(object))));
  const results = await Promise.all(
    managed
      .filter((one) => !hidden.includes(one))
      .map(async (one) => {
        const { object: wanted } = one;
        const found = live.get(keyOf(wanted));
        const mayTry = !['create', 'patch'].some((verb) => isDenied(accessTo(one, verb)));
        const unchecked = one.awaits
          ? 'its CRD comes in this release'
          : mayTry
            ? undefined
            : 'no permission to ask the server';
        const comparing = {
          ...{ wanted, unchecked, unbuilt },
          // Without the history, a preview can still show how the live objects differ.
          stored: readable ? stored.get(keyOf(wanted)) : wanted,
          live: found,
          autoscaled: isAutoscaled(wanted, found),
          serverSide: current !== undefined && isServerSide(current),
        };
        return { one, found, ...(await compare(comparing, cluster, target)) };
      }),
  );
  const writes = results.flatMap(({ change }) => change ?? []);
  const excuse = dryRunExcuses(writes, release.namespace);
  for (const { one, found, change, refusal } of results) {
    if (change && refusal) change.unchecked = excuse(refusal, one.object);
    const owner = found && !target.adopt && ownerOf(found, one.object, release);
    if (owner)
      findings.push(
        findingOn(
          one,
          'ownership',
          `belongs to ${owner}`,
          'Leave it out of this release, or take it over with --adopt.',
        ),
      );
    if (refusal && !change?.unchecked)
      findings.push({
        ...findingOn(one, 'admission', refusal.message, refusal.failure.remedy),
        reason: refusal.failure.reason,
      });
  }

  const kept = new Set(objects.map(keyOf));
  const changes = [
    ...writes,
    ...[...before.flatMap((object) => live.get(keyOf(object)) ?? []).filter(mayGo), ...strays]
      .filter((object) => !kept.has(keyOf(object)))
      .map((object): Change => ({ ...refOf(object), action: 'delete', before: object })),
  ];
  const lacking = [
    ...results.flatMap(({ one, change }) => (change ? verbsFor(change).map((verb) => accessTo(one, verb)) : [])),
    ...hidden.map((one) => accessTo(one, 'get')),
    ...accessToFollow(objects.map(refOf)),
  ].filter(isDenied);
  return {
    changes: changes.length > 0 || !readable ? changes : revisionChange(next, history.at(-1), release),
    findings,
    standing: results.flatMap(({ found, change }) => (found && !change ? [subjectOf(found, false)] : [])),
    inventory: [...managed.map(({ object }) => refOf(object)), ...past.record.inventory.filter(({ step }) => step)],
    refusal: lacking.length > 0 ? accessFailure(lacking, cluster.identity.context) : undefined,
  };
}

function ownerOf(live: KubeObject, wanted: KubeObject, release: ReleaseId): string | undefined {
  const {
    'meta.helm.sh/release-name': name,
    'meta.helm.sh/release-namespace': home,
    ...annotations
  } = live.metadata.annotations ?? {};
  if (name && !isOf(live, release)) return `the Helm release "${name}" of the namespace ${home}`;
  return isShared(live)
    ? undefined
    : otherOwner({ ...live, metadata: { ...live.metadata, annotations } }, wanted, release);
}

/** Where no object changes, Helm's own account of the release may still be out of date. */
function revisionChange(next: Wanted, last: Revision | undefined, { namespace, name }: ReleaseId): Change[] {
  const described = (status: string, chartVersion: string, hooks: KubeObject[]): KubeObject => ({
    ...{ apiVersion: 'helm.sh/v3', kind: 'Release', metadata: { namespace, name } },
    spec: {
      status,
      chartVersion,
      hooks: hooks.map((hook) => `${hook.kind}/${hook.metadata.name} ${contentHash(hook).slice(0, 8)}`).sort(),
    },
  });
  const before = last && described(last.status, versionOf(last), hookObjectsOf(last));
  const after = described('deployed', next.version, next.hooks);
  return sameContent(before, after) ? [] : [{ ...refOf(after), action: before ? 'update' : 'create', before, after }];
}
