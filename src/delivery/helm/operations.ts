import { withoutDuplicates } from '../../kubernetes/apply/duplicates.js';
import type { Cluster } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import { belongsToHelm, isShared } from '../../kubernetes/objects/ownership-labels.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { helmVersion } from '../../manifests/chart/helm.js';
import {
  currentOf,
  hookObjectsOf,
  isDeployed,
  isPending,
  objectsOf,
  type Revision,
  readHistory,
} from '../../manifests/chart/history.js';
import { hooksOf } from '../../manifests/chart/output.js';
import type { HelmInput } from '../../manifests/helm-input.js';
import { writeYaml } from '../../system/yaml/write.js';
import type { Target } from '../target.js';
import { beforeHelm } from './live-edits.js';
import { settledHistory } from './pending.js';
import type { Plan } from './plan.js';
import { postRender, startPostRenderer } from './post-renderer.js';
import { amendRecord, lookUp, placed, readNow, restoreRecords, setStatus } from './records.js';
import { type Command, runHelm, throughPassingErrors } from './run.js';
import { forHelm } from './write.js';

/** `again` hears of the revision that a further attempt is about to make. */
type Revising = { plan: Plan; history: Revision[]; again?(version: number): Promise<void> };

type Operation = Revising & {
  command: Command;
  description: string;
  /** The objects that Helm is to find in the records that it reads. */
  recordsOf(history: Revision[]): Map<Revision | undefined, KubeObject[]>;
};

/** `rendered` are the chart's objects and hooks, as ship rendered them. */
export type Upgrading = { installation: HelmInput; description: string; rendered: KubeObject[]; flags: string[] };

export async function upgradeTo(upgrading: Upgrading, revising: Revising, target: Target<Cluster>): Promise<void> {
  const { installation, description, rendered, flags } = upgrading;
  const { writes, baseline, serverSide } = revising.plan;
  const planned = new Map(writes.map((write) => [keyOf(write.wanted), write]));
  function amend(object: KubeObject): KubeObject {
    const write = hooksOf(object).length === 0 && lookUp(planned, object, target.release.namespace);
    return write ? forHelm(object, write) : serverSide ? withoutDuplicates(object).object : object;
  }
  const { additions } = installation;
  const postRenderer =
    additions || rendered.some((object) => !sameContent(amend(object), object))
      ? await startPostRenderer((await helmVersion()).major, (manifest) =>
          postRender(manifest, rendered, amend, additions),
        )
      : undefined;
  const command = {
    args: [
      ...['upgrade', installation.chart, '--install', '--reset-values', '--values=-', `--description=${description}`],
      ...[...installation.flags, ...flags, ...(postRenderer?.args ?? [])],
    ],
    input: writeYaml(installation.values),
    env: postRenderer?.env,
    hooks: rendered.filter((object) => hooksOf(object).length > 0),
  };
  const recordsOf = (history: Revision[]) => new Map([[currentOf(history), baseline]]);
  await operate({ ...revising, command, description, recordsOf }, target).finally(postRenderer?.close);
}

export async function rollBack(to: Revision, revising: Revising, target: Target<Cluster>): Promise<void> {
  const { writes, baseline } = revising.plan;
  const written = writes.map((write) => forHelm(write.wanted, write));
  const recordsOf = (history: Revision[]) =>
    new Map([
      [history.at(-1), baseline],
      [history.find(({ version }) => version === to.version), written],
    ]);
  const command = { args: ['rollback', String(to.version)], hooks: hookObjectsOf(to) };
  await operate({ ...revising, command, description: `Rollback to ${to.version}`, recordsOf }, target);
}

/** Makes one new revision that is deployed, and one that has failed for each passing error on the way. */
async function operate(operation: Operation, target: Target<Cluster>): Promise<void> {
  const { cluster, release } = target;
  const { plan, command, description } = operation;
  const args = [...command.args, ...(plan.serverSide ? ['--force-conflicts'] : [])];
  const isInstall = !currentOf(operation.history);
  const numberAfter = (history: Revision[]) => (history.at(-1)?.version ?? 0) + 1;
  let version = numberAfter(operation.history);
  let amended = command.env !== undefined;

  /** Undefined where only the answer to Helm's last write was lost. */
  async function recover(): Promise<Revision[] | undefined> {
    const history = await settledHistory(target, version);
    const last = history.at(-1);
    if (last?.version !== version) return history;
    if (isDeployed(last)) return undefined;
    version = numberAfter(history);
    await operation.again?.(version);
    if (!isInstall) return history;
    // Helm would go on with an upgrade, and never run the hooks of an install.
    await setStatus(last, 'uninstalled', 'Cut off, and installed again', target);
    return readHistory(cluster, release, target);
  }

  await beforeHelm(plan, target);
  try {
    await throughPassingErrors(async (attempt) => {
      const history = attempt === 1 ? operation.history : await recover();
      if (!history) return;
      for (const [revision, objects] of operation.recordsOf(history))
        if (revision && (await amendRecord(revision, objects, target))) amended = true;
      await runHelm({ ...command, args }, target);
    }, target);
    // An install ends well even where Helm could not record that.
    const last = isInstall && (await readHistory(cluster, release, target)).at(-1);
    if (last && isPending(last)) await setStatus(last, 'deployed', description, target);
  } finally {
    if (amended) await restoreRecords(await readHistory(cluster, release, target).catch(() => []), target);
  }
}

/** `helm uninstall`, so that the chart's delete hooks run, sparing `left`. Does nothing where there is no such release. */
export function uninstall(left: readonly ObjectRef[], target: Target<Cluster>): Promise<void> {
  const { cluster, release } = target;
  const spared = new Set(left.map(keyOf));
  return throughPassingErrors(async () => {
    const last = (await readHistory(cluster, release, target)).at(-1);
    if (!last) return;
    const objects = await placed(objectsOf(last), target);
    const live = await readNow(objects.map(refOf), target);
    // Others may use a Namespace or a CRD, so whether one goes is not left to Helm.
    const goes = (object: KubeObject) => {
      const found = live.get(keyOf(object));
      return !isShared(object) && !spared.has(keyOf(object)) && (!found || belongsToHelm(found, release));
    };
    await amendRecord(last, objects.filter(goes), target);
    await runHelm({ args: ['uninstall'], hooks: hookObjectsOf(last) }, target);
  }, target);
}
