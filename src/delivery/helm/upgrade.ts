import { withoutInjected } from '../../kubernetes/apply/kept-values.js';
import type { Cluster } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { belongsToHelm, isNeverDeleted } from '../../kubernetes/objects/ownership-labels.js';
import { helmVersion } from '../../manifests/chart/helm.js';
import { currentOf, objectsOf, readHistory } from '../../manifests/chart/history.js';
import { hooksOf } from '../../manifests/chart/output.js';
import type { Subject } from '../../rollout/verdict.js';
import { valueAt } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import { applyOne } from '../apply/write.js';
import { type Change, refOfChange } from '../change.js';
import type { Release } from '../delivery.js';
import { LiveObjects } from '../live.js';
import { makeRoomFor } from '../replace.js';
import { findSwitches, type Switch, untilSwitchable } from '../selectors.js';
import type { Target, Transfers } from '../target.js';
import { restoreHookConfiguration } from './hook-configuration.js';
import { runsPods } from './hooks.js';
import { afterHelm } from './live-edits.js';
import { HELM } from './managed-fields.js';
import { rollBack, upgradeTo } from './operations.js';
import { settledHistory } from './pending.js';
import { planOf, whyStays } from './plan.js';
import { byKey, placed, readNow } from './records.js';
import { subjectsNow } from './subjects.js';
import type { Upgrade } from './undo.js';
import { transitionOf, type Wanted, wantedOf } from './wanted.js';

/** Makes one new Helm revision. Resolves to every object to follow. */
export async function upgrade(
  release: Release,
  rollback: boolean,
  save: (saved: Upgrade) => Promise<void>,
  target: Target<Cluster> & Transfers,
): Promise<Subject[]> {
  const { cluster, release: id } = target;
  const [history, { major, minor }] = await Promise.all([settledHistory(target), helmVersion()]);
  const next = wantedOf(release, history, rollback);
  const transition = transitionOf(next, history, major);
  const current = currentOf(history);
  const had = byKey(await placed(transition.from, target));
  const defined = new Set(next.definitions.map(({ object }) => keyOf(object)));
  const incoming = release.changes.filter((change) => change.object && !had.has(keyOf(change)));
  // Read whole and afresh, since an undo writes them back.
  const readWhole = async (changes: Change[]) =>
    (await Promise.all(changes.map((change) => cluster.get(refOfChange(change), target)))).flatMap(
      (live) => live ?? [],
    );
  const [present, replaced] = await Promise.all([
    readWhole(incoming.filter((change) => change.before && !defined.has(keyOf(change)))),
    readWhole(release.changes.filter(({ first }) => first?.includes('delete'))),
  ]);
  const adopted = present.filter((live) => !(isNeverDeleted(live) && belongsToHelm(live, id)));
  const foreign = adopted.filter((live) => !belongsToHelm(live, id));
  if (foreign.length > 0 && major === 3 && minor < 17)
    throw new ShipError({
      reason: 'HelmTooOld',
      message: `Helm 3.${minor} cannot take over ${someOf(foreign.map(nameOf))}`,
      remedy: 'Install Helm 3.17 or later.',
    });

  const first = (history.at(-1)?.version ?? 0) + 1;
  const back = current?.version;
  await save({
    version: first,
    back,
    adopted,
    replaced: replaced.map((live) => ({ ...refOf(live), uid: live.metadata.uid })),
  });
  for (const { object, before, ...change } of release.changes) {
    if (object && defined.has(keyOf(change)) && (current || before))
      await applyOne(cluster, withoutInjected(object, before), [], target);
    if (object && change.first?.includes('delete')) await makeRoomFor(cluster, object, target);
  }

  const switches = switchesOf(release.changes, next, target);
  const plan = await planOf(
    {
      ...transition,
      strays: release.changes.filter(({ action }) => action === 'delete').map(refOfChange),
      waiting: switches.map(({ service }) => service),
      adopts: target.adopts,
      spared: target.moving,
    },
    new LiveObjects(cluster, id.name),
    target,
  );
  let newest = first;
  const again = (version: number) => {
    newest = version;
    return save({ version, back, adopted: [] });
  };
  if ('revision' in next) {
    await restoreHookConfiguration(
      next.revision,
      history.filter(({ version }) => version > next.revision.version),
      target,
    );
    await rollBack(next.revision, { plan, history, again }, target);
  } else {
    const rendered = release.manifests.map(({ object }) => object);
    const flags = foreign.length > 0 ? ['--take-ownership'] : [];
    await upgradeTo({ ...next, rendered, flags }, { plan, history, again }, target);
  }

  const skipped = byKey(plan.skipped);
  const subjects = (await subjectsNow(release.standing, target)).filter((subject) => !skipped.has(keyOf(subject)));
  for (const one of switches) {
    await untilSwitchable(one, subjects, target);
    const patch = [{ op: 'add', path: '/spec/selector', value: valueAt(one.service.object, ['spec', 'selector']) }];
    await cluster.patch(refOfChange(one.service), patch, { signal: target.signal, manager: HELM });
  }
  const abandoned = newest > first ? await leftByAttempts(first, target) : [];
  await afterHelm({ ...plan, obsolete: [...plan.obsolete, ...abandoned] }, target);
  return subjects;
}

/** The Services that get their new selector only once it leads to pods. */
function switchesOf(changes: Change[], next: Wanted, { warn }: Target): Switch[] {
  const switches = findSwitches(changes).filter(({ service }) => !service.first);
  const event = 'revision' in next ? 'post-rollback' : 'post-upgrade';
  const hook = next.hooks.find((one) => runsPods(one) && hooksOf(one).includes(event));
  if (!hook) return switches;
  for (const { service } of switches)
    warn(
      `${nameOf(service)} has no endpoints until the new pods are ready: the hook ${nameOf(hook)} may need its new selector`,
    );
  return [];
}

/** What only the attempts from revision `first` on have made, as where a chart draws a name at random. */
async function leftByAttempts(first: number, target: Target): Promise<KubeObject[]> {
  const made = (await readHistory(target.cluster, target.release, target)).filter(({ version }) => version >= first);
  const [tried, kept] = await Promise.all([
    placed(made.flatMap(objectsOf), target),
    placed(objectsOf(made.at(-1)), target).then(byKey),
  ]);
  const live = await readNow(tried.filter((object) => !kept.has(keyOf(object))).map(refOf), target);
  return [...live.values()].filter((object) => !whyStays(object, undefined, target.release));
}
