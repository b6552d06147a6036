import { isDeepStrictEqual } from 'node:util';
import { setAt, union } from '../../kubernetes/apply/field-sets.js';
import { injectedFields } from '../../kubernetes/apply/kept-values.js';
import { type KubeObject, keyOf, nameOf, type ObjectRef, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { belongsToHelm, CRD, isNeverDeleted, type ReleaseId } from '../../kubernetes/objects/ownership-labels.js';
import { isJob } from '../../kubernetes/objects/pods.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { referencesOf } from '../../manifests/checksum.js';
import { valueAt } from '../../system/data.js';
import { findUsers, stillUsed } from '../in-use.js';
import { withLastingFields } from '../lasting.js';
import type { LiveObjects } from '../live.js';
import { versionsOf } from '../placement.js';
import { whyKept } from '../prune.js';
import { findAutoscaled } from '../replicas.js';
import type { Target, Transfers } from '../target.js';
import { dryRun } from './dry-run.js';
import { ownerOf } from './ownership.js';
import { byKey, placed } from './records.js';
import { baselineOf, forHelm, isUnchanged, trialOf, type Write } from './write.js';

/** From one revision's objects to another's, each as its chart has them. */
export type Transition = {
  from: KubeObject[];
  to: KubeObject[];
  hooks: { from: KubeObject[]; to: KubeObject[] };
  /** May be left over from before `from`. */
  strays?: ObjectRef[];
  /** Stay, with no word, though they leave the release. */
  spared?: ObjectRef[];
  /** Services that keep their selector for now. */
  waiting?: ObjectRef[];
  goingBack: boolean;
  serverSide: boolean;
  adopts?: Transfers['adopts'];
};

/** What Helm is to do, where left to itself it would lose something or get stuck. */
export type Plan = {
  writes: Write[];
  /** Objects of an earlier revision that do not go back. */
  skipped: KubeObject[];
  /** What Helm is to take for the release as it is. It deletes those that it does not write. */
  baseline: KubeObject[];
  /** The live objects that go, by Helm's hand or after it. */
  obsolete: KubeObject[];
  /** Those that would go, but are in use. */
  used: KubeObject[];
  warnings: string[];
  serverSide: boolean;
};

/** Writes nothing. */
export async function planOf(transition: Transition, objects: LiveObjects, target: Target): Promise<Plan> {
  const { strays = [], spared = [], waiting = [], goingBack, serverSide } = transition;
  const { cluster, release } = target;
  const [from, to, served, hooks, formerHooks] = await Promise.all([
    inServedVersions(transition.from, transition.to, target).then(byKey),
    goingBack ? inServedVersions(transition.to, transition.from, target) : placed(transition.to, target),
    placed(transition.to, target).then(byKey),
    placed(transition.hooks.to, target).then(byKey),
    placed(goingBack ? transition.hooks.from : [], target).then(byKey),
  ]);
  const live = await objects.find([...[...to, ...from.values()].map(refOf), ...strays], target);
  const warnings: string[] = [];

  const staying = new Set([...to, ...spared, ...hooks.values()].map(keyOf));
  const unwanted = [...live].flatMap(([key, object]) => {
    if (staying.has(key) || object.metadata.deletionTimestamp) return [];
    const reason = whyStays(object, from.get(key), release);
    if (reason && from.has(key)) warnings.push(`${nameOf(object)} has left the release, and stays: ${reason}`);
    return reason ? [] : object;
  });

  const isAutoscaled = await findAutoscaled(to, Promise.resolve(unwanted.map(refOf)), cluster, target);
  const held = new Set(waiting.map(keyOf));
  const skipped: KubeObject[] = [];
  async function writeOf(wanted: KubeObject): Promise<Write[]> {
    const key = keyOf(wanted);
    const found = live.get(key);
    const left = union(
      found ? injectedFields(wanted, found) : {},
      found && isAutoscaled(wanted, found) ? setAt('spec', 'replicas') : {},
      held.has(key) ? setAt('spec', 'selector') : {},
    );
    const write = { wanted, stored: from.get(key) ?? formerHooks.get(key), live: found, serverSide, left };
    const isRefused = async () => (await dryRun(trialOf(write), cluster, target)).refusal !== undefined;
    const reason = !goingBack
      ? undefined
      : !served.has(key) && (await isRefused())
        ? 'its earlier API version is no longer served'
        : whyNotBack(write, release, found && transition.adopts?.(found));
    if (reason !== undefined) {
      if (reason) warnings.push(`${nameOf(wanted)} does not go back: ${reason}`);
      skipped.push(wanted);
      return [];
    }
    const lasting = lastingOf(write, goingBack);
    if (!lasting || (await dryRun(trialOf(write), cluster, target)).refusal?.status !== 422) return [write];
    warnings.push(lasting.warning);
    return [{ ...write, left: union(left, lasting.fields) }];
  }
  const writes = (await Promise.all(to.map(writeOf))).flat();

  // A CronJob's running Jobs outlast its change.
  const replacesPods = (write: Write) =>
    write.wanted.kind !== 'CronJob' &&
    !(write.live && isUnchanged(write) && isDeepStrictEqual(referencesOf(write.wanted), referencesOf(write.live)));
  const going = unwanted.length > 0 ? [...writes.filter(replacesPods).map(({ wanted }) => wanted), ...unwanted] : [];
  const users = await findUsers(unwanted.map(refOf), going.map(refOf), target);
  const used = unwanted.filter((object) => users.has(keyOf(object)));
  const obsolete = unwanted.filter((object) => !used.includes(object));
  warnings.push(...used.map((object) => stillUsed(refOf(object), users.get(keyOf(object)) ?? '')));

  // Where a Service waits for new pods, the old ones must outlast Helm.
  const deleted = new Set(waiting.length > 0 ? [] : obsolete.map(keyOf));
  const baseline = [
    // A rollback refuses to write a live object that it does not expect, also one that it made at an earlier attempt.
    ...writes.flatMap((write) => baselineOf(write) ?? (goingBack ? forHelm(write.wanted, write) : [])),
    ...[...from].flatMap(([key, object]) => (deleted.has(key) || !(live.has(key) || staying.has(key)) ? object : [])),
  ];
  return { writes, skipped, baseline, obsolete, used, warnings, serverSide };
}

/** Helm cannot read a revision with a version that is no longer served. Such an object gets that of its like among `others`. */
async function inServedVersions(objects: KubeObject[], others: KubeObject[], target: Target): Promise<KubeObject[]> {
  const isServed = (object: KubeObject) => target.cluster.resource(object, target);
  const renewed = objects.map(async (object) => {
    if (await isServed(object)) return object;
    const ofKind = others.filter(({ kind }) => kind === object.kind);
    const like =
      ofKind.find((other) => nameOf(other) === nameOf(object)) ??
      ofKind.find((other) => typeOf(other) === typeOf(object));
    return { ...object, apiVersion: (like ?? object).apiVersion };
  });
  return placed(await Promise.all(renewed), target);
}

/** Why an object that has left the release is not to be deleted. */
export function whyStays(live: KubeObject, stored: KubeObject | undefined, release: ReleaseId): string | undefined {
  if (isNeverDeleted(live)) return 'ship never deletes this kind';
  const owner = ownerOf(live, stored, release);
  if (owner) return `it belongs to ${owner} now`;
  if (!belongsToHelm(live, release)) return "it does not have this release's marks";
  const ownerReferences = stored?.metadata.ownerReferences ? [] : live.metadata.ownerReferences;
  return whyKept({ ...live, metadata: { ...live.metadata, ownerReferences } });
}

/** Why a rollback leaves an object alone. Empty where that needs no word. */
export function whyNotBack({ wanted, stored, live }: Write, release: ReleaseId, adopt = false): string | undefined {
  if (isJob(wanted) && !(live && sameContent(stored, wanted)))
    return live || sameContent(stored, wanted) ? '' : 'it has run, and an undo does not run it again';
  if (!live) return undefined;
  if (typeOf(live) === CRD && versionsOf(live).some((version) => !versionsOf(wanted).includes(version)))
    return 'undo never deletes a CRD or one of its versions';
  const owner = !adopt && !belongsToHelm(live, release) && ownerOf(live, wanted, release);
  return owner ? `it belongs to ${owner} now` : undefined;
}

/** The fields that the server may not let go back. Going forward, only where the chart asks for no new value. */
function lastingOf(write: Write, goingBack: boolean) {
  const { wanted, stored, live } = write;
  const lasting = live && !isUnchanged(write) && withLastingFields(wanted, live);
  if (!lasting) return undefined;
  const at = (object: KubeObject | undefined, field: string) => valueAt(object, ['spec', field]);
  const fields = Object.keys(lasting.object.spec).filter((field) => at(lasting.object, field) !== at(wanted, field));
  const isAsked = (field: string) =>
    at(wanted, field) !== undefined && !isDeepStrictEqual(at(wanted, field), at(stored, field));
  if (!goingBack && fields.some(isAsked)) return undefined;
  return { warning: lasting.warning, fields: union(...fields.map((field) => setAt('spec', field))) };
}
