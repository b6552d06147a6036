import type { Cluster } from '../../kubernetes/cluster.js';
import { keyOf, nameOf, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { isNeverDeleted } from '../../kubernetes/objects/ownership-labels.js';
import { helmVersion } from '../../manifests/chart/helm.js';
import { currentOf, isServerSide, objectsOf } from '../../manifests/chart/history.js';
import type { Subject } from '../../rollout/verdict.js';
import { ShipError } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import { writeYaml } from '../../system/yaml/write.js';
import type { Release } from '../delivery.js';
import { deleteObjects } from '../prune.js';
import type { Target } from '../target.js';
import { isOf } from './compare.js';
import { findStrays, placed } from './diff.js';
import { operate, rollBack, subjectsNow } from './operations.js';
import { settledHistory } from './pending.js';
import type { Upgrade } from './undo.js';
import { wantedOf } from './wanted.js';

/** Makes one new Helm revision. Resolves to every object to follow. */
export async function upgrade(
  release: Release,
  rollback: boolean,
  save: (saved: Upgrade) => Promise<void>,
  target: Target<Cluster>,
): Promise<Subject[]> {
  const { cluster, release: id } = target;
  const [history, { major, minor }] = await Promise.all([settledHistory(target), helmVersion()]);
  const next = wantedOf(release, history, rollback);
  const [last, current] = [history.at(-1), currentOf(history)];
  const [before, after] = await Promise.all([
    placed(objectsOf(current), target),
    placed(
      next.manifests.map(({ object }) => object),
      target,
    ),
  ]);
  const [had, has] = [new Set(before.map(keyOf)), new Set(after.map(keyOf))];
  const incoming = release.changes.filter((change) => change.object && !had.has(keyOf(change)));
  // Read whole and afresh, since an undo writes them back.
  const present = await Promise.all(
    incoming.flatMap((change) => (change.before ? cluster.get(refOf(change.before), target) : [])),
  );
  const adopted = present.flatMap((live) => (live && !(isNeverDeleted(live) && isOf(live, id)) ? [live] : []));
  const foreign = adopted.filter((live) => !isOf(live, id));
  if (foreign.length > 0 && major === 3 && minor < 17)
    throw new ShipError({
      reason: 'HelmTooOld',
      message: `Helm 3.${minor} cannot take over ${someOf(foreign.map(nameOf))}`,
      remedy: 'Install Helm 3.17 or later.',
    });
  const spared = before.filter((object) => isNeverDeleted(object) && !has.has(keyOf(object))).map(refOf);
  if (spared.length > 0)
    target.warn(`${someOf(spared.map(nameOf))} left the chart, and stays: ship never deletes this kind`);

  const saved: Upgrade = {
    version: (last?.version ?? 0) + 1,
    back: current?.version,
    adopted,
  };
  await save(saved);
  if ('revision' in next) await rollBack(next.revision, last ?? next.revision, spared, target);
  else {
    const args = [
      ...['upgrade', next.installation.chart, '--install', '--reset-values', '--values=-'],
      ...next.installation.flags,
      `--description=${next.description}`,
      ...(foreign.length > 0 ? ['--take-ownership'] : []),
      ...(major > 3 && (!current || (last && isServerSide(last))) ? ['--force-conflicts'] : []),
    ];
    await operate({ args, input: writeYaml(next.installation.values), hooks: next.hooks, spared }, target);
  }
  const strays = await findStrays(history, target);
  await deleteObjects(
    cluster,
    strays.filter((object) => !has.has(keyOf(object))),
    target,
  );
  // Their kinds were not served when ship last asked.
  if (incoming.some((change) => typeOf(change).startsWith('CustomResourceDefinition.')))
    await Promise.all(
      next.manifests.map(({ object }) => cluster.resource(object, { signal: target.signal, fresh: true })),
    );
  return subjectsNow(release.standing, target);
}
