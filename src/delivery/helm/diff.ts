import { type Image, referenceOf } from '../../image/image.js';
import type { Access } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { isNeverDeleted, isShared, otherOwner, type ReleaseId } from '../../kubernetes/objects/ownership-labels.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import {
  currentOf,
  historyIfReadable,
  hookObjectsOf,
  isServerSide,
  objectsOf,
  type Revision,
} from '../../manifests/chart/history.js';
import type { Edits } from '../../manifests/edits.js';
import type { Manifest } from '../../manifests/manifest.js';
import { accessToFollow } from '../../rollout/describe.js';
import { subjectOf } from '../../rollout/subject.js';
import { contentHash } from '../../system/hash.js';
import { someOf } from '../../system/quantities.js';
import type { ReadContext } from '../../tasks/run-context.js';
import { releaseOf } from '../../tasks/run-context.js';
import { accessFailure, accessKey, accessTo, accessToDeploy, deniedOf, verbsFor } from '../access.js';
import type { Change, Diff } from '../change.js';
import { findingOn, place } from '../placement.js';
import { dryRunExcuses } from '../prerequisites.js';
import { findAutoscaled } from '../replicas.js';
import { compare, isOf } from './compare.js';
import { type Target, targetOf, versionOf } from './target.js';

export const KEEP = 'helm.sh/resource-policy';

export const isRecall = ({ steps }: ReadContext) => steps.includes('recall');

/** Each object with the namespace that its kind calls for. One whose kind is not served is left out. */
export async function placed(objects: KubeObject[], context: ReadContext): Promise<KubeObject[]> {
  const manifests = objects.map((object) => ({ object }));
  const result = await place(manifests, await context.cluster(), await context.namespace(), context);
  return result.placed.map(({ object }) => object);
}

/** Finds what Helm would change, and what the cluster has against that. Writes nothing. */
export async function survey(
  bumped: { manifests: Manifest[]; images: Image[]; edits: Edits },
  context: ReadContext,
): Promise<Diff> {
  const [cluster, release, past] = await Promise.all([context.cluster(), releaseOf(context), context.past()]);
  const readable = await historyIfReadable(cluster, release, context);
  const history = readable ?? [];
  const target = targetOf(bumped, history, isRecall(context));
  const current = currentOf(history);
  const [{ placed: all, findings }, before] = await Promise.all([
    place([...target.definitions, ...target.manifests], cluster, release.namespace, context),
    placed(objectsOf(current), context),
  ]);
  const objects = all.map(({ object }) => object);
  const stored = new Map(before.map((object) => [keyOf(object), object]));
  const [denied, seen, isAutoscaled] = await Promise.all([
    deniedOf(cluster, accessToDeploy(all), context),
    (await context.live()).look([...objects, ...before].map(refOf), context),
    findAutoscaled(objects, Promise.resolve([]), cluster, context),
  ]);
  const live = new Map([...seen].flatMap(([key, object]) => (typeof object === 'object' ? [[key, object]] : [])));
  const hidden = all.filter(({ object }) => seen.get(keyOf(object)) === 'unreadable');
  const uncompared = [...(readable ? [] : ["Helm's history"]), ...hidden.map(({ object }) => nameOf(object))];
  if (uncompared.length > 0) context.warn(`not compared, for lack of permission to read: ${someOf(uncompared)}`);
  const deniedKeys = new Set(denied.map(accessKey));
  const isDenied = (access: Access) => deniedKeys.has(accessKey(access));
  const unbuilt = bumped.images.filter(({ digest }) => !digest).map(referenceOf);
  const definitions = new Set(target.definitions.map(({ object }) => keyOf(object)));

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
        return { one, found, ...(await compare(comparing, cluster, context)) };
      }),
  );
  const writes = results.flatMap(({ change }) => change ?? []);
  const excuse = dryRunExcuses(writes, release.namespace);
  for (const { one, found, change, refusal } of results) {
    if (change && refusal) change.unchecked = excuse(refusal, one.object);
    const owner = found && !context.options.adopt && ownerOf(found, one.object, release);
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
    ...before
      .flatMap((object) => (kept.has(keyOf(object)) ? [] : (live.get(keyOf(object)) ?? [])))
      .filter((object) => !isNeverDeleted(object) && object.metadata.annotations?.[KEEP] !== 'keep')
      .map((object): Change => ({ ...refOf(object), action: 'delete', before: object })),
  ];
  const lacking = [
    ...results.flatMap(({ one, change }) => (change ? verbsFor(change).map((verb) => accessTo(one, verb)) : [])),
    ...hidden.map((one) => accessTo(one, 'get')),
    ...accessToFollow(objects.map(refOf)),
  ].filter(isDenied);
  return {
    changes: changes.length > 0 || !readable ? changes : revisionChange(target, history.at(-1), release),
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
function revisionChange(target: Target, last: Revision | undefined, { namespace, name }: ReleaseId): Change[] {
  const described = (status: string, chartVersion: string, hooks: KubeObject[]): KubeObject => ({
    ...{ apiVersion: 'helm.sh/v3', kind: 'Release', metadata: { namespace, name } },
    spec: {
      status,
      chartVersion,
      hooks: hooks.map((hook) => `${hook.kind}/${hook.metadata.name} ${contentHash(hook).slice(0, 8)}`).sort(),
    },
  });
  const before = last && described(last.status, versionOf(last), hookObjectsOf(last));
  const after = described('deployed', target.version, target.hooks);
  return sameContent(before, after) ? [] : [{ ...refOf(after), action: before ? 'update' : 'create', before, after }];
}
