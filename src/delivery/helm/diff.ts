import { referenceOf } from '../../image/image.js';
import { NO_PERMISSION } from '../../kubernetes/apply/schema.js';
import type { Access } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { CRD, isNeverDeleted } from '../../kubernetes/objects/ownership-labels.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import type { Finding } from '../../lint/finding.js';
import { helmVersion } from '../../manifests/chart/helm.js';
import {
  currentOf,
  failedSince,
  historyIfReadable,
  hookObjectsOf,
  objectsOf,
  type Revision,
} from '../../manifests/chart/history.js';
import { hooksOf } from '../../manifests/chart/output.js';
import type { Manifest } from '../../manifests/manifest.js';
import { accessToFollow } from '../../rollout/describe.js';
import { subjectOf } from '../../rollout/subject.js';
import { contentHash } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import { accessFailure, accessKey, accessTo, accessToDeploy, deniedOf, verbsFor } from '../access.js';
import type { Change, Diff } from '../change.js';
import type { Bumped } from '../delivery.js';
import { portInTheWay } from '../node-ports.js';
import { findingOn, type Placed, place } from '../placement.js';
import { dryRunExcuses } from '../prerequisites.js';
import type { DiffTarget } from '../target.js';
import { compare } from './compare.js';
import { relationOf } from './definitions.js';
import { ownerOf } from './ownership.js';
import { planOf } from './plan.js';
import { placed } from './records.js';
import { droppedValues, transitionOf, versionOf, type Wanted, wantedOf } from './wanted.js';

/** Finds what Helm would change, and what the cluster has against that. Writes nothing. */
export async function diffWithHelm(bumped: Bumped, rollback: boolean, target: DiffTarget): Promise<Diff> {
  const { cluster, release, past } = target;
  const [readable, { major }] = await Promise.all([historyIfReadable(cluster, release, target), helmVersion()]);
  const history = readable ?? [];
  if (history.at(-1)?.status === 'uninstalling')
    throw new ShipError({
      reason: 'HelmFailed',
      message: `the Helm release ${release.name} is half uninstalled, and Helm cannot upgrade it`,
      remedy: 'Finish that with ship destroy, then deploy again.',
    });
  const next = wantedOf(bumped, history, rollback);
  const transition = transitionOf(next, history, major);
  const failed = (await placed(failedSince(history).flatMap(objectsOf), target)).map(refOf);
  const plan = await planOf(
    {
      ...transition,
      // Without the history, a preview can still show how the live objects differ.
      ...(readable
        ? { strays: [...past.record.inventory.filter(({ step }) => !step), ...failed] }
        : { from: transition.to }),
      adopts: target.adopts,
      spared: target.moving,
    },
    target.live,
    target,
  );
  const manifests = rollback ? plan.writes.map(({ wanted }) => ({ object: wanted })) : next.manifests;
  const { placed: all, findings } = await place(
    [...next.definitions, ...manifests],
    cluster,
    release.namespace,
    target,
  );
  const objects = all.map(({ object }) => object);
  const [denied, seen] = await Promise.all([
    deniedOf(cluster, accessToDeploy(all), target),
    target.live.look(objects.map(refOf), target),
  ]);
  const hidden = all.filter(({ object }) => seen.get(keyOf(object)) === 'unreadable');
  const uncompared = [...(readable ? [] : ["Helm's history"]), ...hidden.map(({ object }) => nameOf(object))];
  if (uncompared.length > 0) target.warn(`not compared, for lack of permission to read: ${someOf(uncompared)}`);
  const deniedKeys = new Set(denied.map(accessKey));
  const isDenied = (access: Access) => deniedKeys.has(accessKey(access));
  const mayWrite = (one: Placed) => !['create', 'patch'].some((verb) => isDenied(accessTo(one, verb)));
  const liveOf = (object: KubeObject) => {
    const found = seen.get(keyOf(object));
    return found === 'unreadable' ? undefined : found;
  };
  const unbuilt = bumped.images.filter(({ digest }) => !digest).map(referenceOf);

  const definitions = new Set(next.definitions.map(({ object }) => keyOf(object)));
  const managed = all.filter((one) => {
    const live = liveOf(one.object);
    if (!definitions.has(keyOf(one.object)) || !(live || currentOf(history))) return true;
    const relation = live ? relationOf(one.object, live) : 'extends';
    if (relation === 'same' || hidden.includes(one)) return false;
    const isOthers = live && ownerOf(live, one.object, release);
    if (relation === 'extends' && mayWrite(one) && !isOthers) return true;
    target.warn(
      `${nameOf(one.object)} is not as in ${one.file}, and is left so. To change it: kubectl apply --server-side --force-conflicts -f FILE`,
    );
    return false;
  });
  const planned = new Map(plan.writes.map((write) => [keyOf(write.wanted), write]));
  const results = await Promise.all(
    managed
      .filter((one) => !hidden.includes(one))
      .map(async (one) => {
        const { object: wanted } = one;
        const found = liveOf(wanted);
        const unchecked = one.awaits ? 'its CRD comes in this release' : mayWrite(one) ? undefined : NO_PERMISSION;
        const write = planned.get(keyOf(wanted)) ?? {
          wanted,
          live: found,
          serverSide: transition.serverSide,
          left: {},
        };
        return { one, found, ...(await compare(write, { unchecked, unbuilt }, cluster, target)) };
      }),
  );
  const writes = results.flatMap(({ change }) => change ?? []);
  const deletions = plan.obsolete.map((object): Change => ({ ...refOf(object), action: 'delete', before: object }));
  const excuse = dryRunExcuses(writes, release.namespace);
  for (const { one, found, change, refusal } of results) {
    if (change && refusal) change.unchecked = excuse(refusal, one.object);
    const owner = found && !target.adopts(found) && ownerOf(found, one.object, release);
    if (owner)
      findings.push(
        findingOn(
          one,
          'ownership',
          `belongs to ${owner}`,
          'Leave it out of this release, or take it over with --adopt.',
        ),
      );
    const inTheWay = portInTheWay(one, deletions);
    if (inTheWay) findings.push(inTheWay);
    else if (refusal && !change?.unchecked)
      findings.push({
        ...findingOn(one, 'admission', refusal.message, refusal.failure.remedy),
        reason: refusal.failure.reason,
      });
  }

  findings.push(...(rollback ? [] : dataLostToHooks(bumped.manifests, transition.from)));
  // What had to wait for its last user goes with the next revision, and is no reason for one.
  const known = new Set([...(await placed(transition.from, target)), ...failed].map(keyOf));
  const isDue = writes.length > 0 || deletions.some((deletion) => known.has(keyOf(deletion)));
  const revision = isDue || !readable ? [] : revisionChange(next, history.at(-1), target);
  const changes = isDue || revision.length > 0 ? [...writes, ...deletions, ...revision] : [];
  const notes = writes.flatMap((change) => change.notes?.map((note) => `${nameOf(change)} ${note}`) ?? []);
  for (const warning of [...plan.warnings, ...notes]) target.warn(warning);
  const dropped = changes.length > 0 ? droppedValues(next, history) : [];
  if (dropped.length > 0)
    target.warn(
      `the Helm release ${release.name} has values that this deploy does not give, so the chart's defaults replace them: ${someOf(dropped, 12)}. To keep them, add to \`values\` what this prints: helm get values ${release.name} --namespace ${release.namespace}`,
    );
  const waiting = [...plan.skipped, ...plan.used, ...(changes.length > 0 ? [] : plan.obsolete)];
  const lacking = [
    ...results.flatMap(({ one, change }) => (change ? verbsFor(change).map((verb) => accessTo(one, verb)) : [])),
    ...hidden.map((one) => accessTo(one, 'get')),
    ...accessToFollow(objects.map(refOf)),
  ].filter(isDenied);
  return {
    changes,
    findings,
    standing: results.flatMap(({ found, change }) => (found && !change ? [subjectOf(found, false)] : [])),
    inventory: [
      ...[...managed.map(({ object }) => object), ...waiting].map(refOf),
      ...past.record.inventory.filter(({ step }) => step),
    ],
    refusal: lacking.length > 0 ? accessFailure(lacking, cluster.identity.context) : undefined,
  };
}

/** Helm deletes a hook before it creates it, or after. */
function dataLostToHooks(manifests: Manifest[], stored: KubeObject[]): Finding[] {
  const holders = new Set(stored.filter((object) => isNeverDeleted(object) && typeOf(object) !== CRD).map(nameOf));
  const remedy = 'Leave out its helm.sh/hook annotation, or give the hook another name.';
  return manifests
    .filter(({ object }) => holders.has(nameOf(object)) && hooksOf(object).some((event) => event.endsWith('-upgrade')))
    .map((manifest) =>
      findingOn(manifest, 'ownership', 'becomes a hook, so Helm would delete it with its data', remedy),
    );
}

/** Where no object changes, Helm's own account of the release may still be out of date. */
function revisionChange(next: Wanted, last: Revision | undefined, { release, moving }: DiffTarget): Change[] {
  const { namespace, name } = release;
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
  const isSame = sameContent(before, after) && moving.length === 0;
  return isSame ? [] : [{ ...refOf(after), action: before ? 'update' : 'create', before, after }];
}
