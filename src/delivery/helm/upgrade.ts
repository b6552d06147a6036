import { keyOf, nameOf, refOf, typeOf } from '../../kubernetes/objects/object.js';
import { isNeverDeleted } from '../../kubernetes/objects/ownership-labels.js';
import { helmVersion } from '../../manifests/chart/helm.js';
import { currentOf, isServerSide, objectsOf } from '../../manifests/chart/history.js';
import type { Edits } from '../../manifests/edits.js';
import type { Manifest } from '../../manifests/manifest.js';
import type { Subject } from '../../rollout/verdict.js';
import { ShipError } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import { writeYaml } from '../../system/yaml/write.js';
import type { Context } from '../../tasks/run-context.js';
import { releaseOf } from '../../tasks/run-context.js';
import type { Change } from '../change.js';
import { isOf } from './compare.js';
import { isRecall, placed } from './diff.js';
import { operate, rollBack, subjectsNow } from './operations.js';
import { settledHistory } from './pending.js';
import { targetOf } from './target.js';
import type { Upgrade } from './undo.js';

type Release = { manifests: Manifest[]; edits: Edits; changes: Change[]; standing: Subject[] };

/** Makes one new Helm revision. Resolves to every object to follow. */
export async function upgrade(release: Release, context: Context): Promise<Subject[]> {
  const [history, id, { major, minor }, cluster] = await Promise.all([
    settledHistory(context),
    releaseOf(context),
    helmVersion(),
    context.cluster(),
  ]);
  const target = targetOf(release, history, isRecall(context));
  const [last, current] = [history.at(-1), currentOf(history)];
  const [before, after] = await Promise.all([
    placed(objectsOf(current), context),
    placed(
      target.manifests.map(({ object }) => object),
      context,
    ),
  ]);
  const [had, has] = [new Set(before.map(keyOf)), new Set(after.map(keyOf))];
  const incoming = release.changes.filter((change) => change.object && !had.has(keyOf(change)));
  // Read whole and afresh, since an undo writes them back.
  const present = await Promise.all(
    incoming.flatMap((change) => (change.before ? cluster.get(refOf(change.before), context) : [])),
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
    context.warn(`${someOf(spared.map(nameOf))} left the chart, and stays: ship never deletes this kind`);

  const saved: Upgrade = {
    version: (last?.version ?? 0) + 1,
    back: current?.version,
    adopted,
  };
  await context.save(saved);
  if ('revision' in target) await rollBack(target.revision, last ?? target.revision, spared, context);
  else {
    const args = [
      ...['upgrade', target.installation.chart, '--install', '--reset-values', '--values=-'],
      `--description=${target.description}`,
      ...(foreign.length > 0 ? ['--take-ownership'] : []),
      ...(major > 3 && (!current || (last && isServerSide(last))) ? ['--force-conflicts'] : []),
    ];
    await operate({ args, input: writeYaml(target.installation.values), hooks: target.hooks, spared }, context);
  }
  // Their kinds were not served when ship last asked.
  if (incoming.some((change) => typeOf(change).startsWith('CustomResourceDefinition.')))
    await Promise.all(
      target.manifests.map(({ object }) => cluster.resource(object, { signal: context.signal, fresh: true })),
    );
  return subjectsNow(release.standing, context);
}
