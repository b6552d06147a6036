import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import { isShared } from '../../kubernetes/objects/ownership-labels.js';
import { helmVersion } from '../../manifests/chart/helm.js';
import { hookObjectsOf, objectsOf, readHistory, recordKind, rewrite } from '../../manifests/chart/history.js';
import { toYaml } from '../../manifests/print.js';
import { packageAt } from '../../manifests/sources/find-files.js';
import { follow } from '../../rollout/follow.js';
import { UsageError } from '../../system/errors.js';
import type { Context, ReadContext } from '../../tasks/run-context.js';
import { releaseOf } from '../../tasks/run-context.js';
import { accessFailure, deniedOf } from '../access.js';
import type { Delivery } from '../delivery.js';
import { checkDirectAccess } from '../direct-access.js';
import { firstChecksumRule } from '../first-checksum.js';
import { followOptions } from '../follow-options.js';
import { followRestored } from '../follow-restored.js';
import { survey } from './diff.js';
import { operate } from './operations.js';
import { oneChart } from './target.js';
import { restoredBy, type Upgrade, undoUpgrade } from './undo.js';
import { upgrade } from './upgrade.js';

const LONGEST_NAME = 53;

/** `helm upgrade --install`, with ship's own verdict. */
export const delivery: Delivery = {
  direct: true,
  prunes: false,
  async preflight(context) {
    checkSetup(context);
    const [cluster, namespace] = await Promise.all([context.cluster(), context.namespace()]);
    const resource = `${recordKind().toLowerCase()}s`;
    const toRecord = ['list', 'create', 'update', 'delete'].map((verb) => ({ verb, group: '', resource, namespace }));
    const [{ where, refusal }, denied] = await Promise.all([
      checkDirectAccess(context),
      deniedOf(cluster, toRecord, context),
      helmVersion(),
    ]);
    const lacks = denied.length > 0 && context.steps.includes('apply');
    return { where, refusal: refusal ?? (lacks ? accessFailure(denied, cluster.identity.context) : undefined) };
  },
  firstChecksum: firstChecksumRule,
  survey(bumped, context) {
    checkSetup(context);
    return survey(bumped, context);
  },
  handover: {
    apply: upgrade,
    follow: async (subjects, context) => follow(await context.cluster(), subjects, followOptions(context)),
    undo: (saved, context) => undoUpgrade(saved as Upgrade, context),
    async followUndo(saved, context, failedSince) {
      const restored = await Promise.all((saved as Upgrade[]).map((one) => restoredBy(one, context)));
      return followRestored(restored.flat(), failedSince, context);
    },
  },
};

/** `helm uninstall`, so that the chart's delete hooks run, sparing `left`. Does nothing where there is no such release. */
export async function uninstall(left: readonly ObjectRef[], context: Context): Promise<void> {
  const release = await releaseOf(context);
  const last = (await readHistory(await context.cluster(), release, context)).at(-1);
  if (!last) return;
  const spared = new Set(left.map(keyOf));
  // Others may use a Namespace or a CRD, so whether one goes is not left to Helm.
  const stays = (object: KubeObject) =>
    isShared(object) ||
    spared.has(keyOf(object)) ||
    spared.has(keyOf({ namespace: release.namespace, ...refOf(object) }));
  const objects = objectsOf(last);
  const manifest = toYaml(objects.filter((object) => !stays(object)));
  if (objects.some(stays)) await rewrite(await context.cluster(), last, { ...last.stored(), manifest }, context);
  await operate({ args: ['uninstall'], hooks: hookObjectsOf(last), spared: [] }, context);
}

function checkSetup({ project: { dir, environment }, steps }: ReadContext): void {
  const [source, ...more] = environment.manifests;
  const path = source?.source === 'path' && !environment.git?.repository && resolve(dir, source.path);
  if (more.length > 0 || source?.source === 'command' || (path && existsSync(path) && !packageAt(path).chart))
    throw oneChart();
  if (environment.release.length > LONGEST_NAME)
    throw new UsageError({
      reason: 'InvalidConfig',
      message: `Helm takes a release name of at most ${LONGEST_NAME} characters, and "${environment.release}" is longer`,
      remedy: 'Set a shorter release for this environment.',
    });
  if (steps.includes('configure'))
    throw new UsageError({
      reason: 'InvalidPipeline',
      message:
        'With delivery: helm a job step cannot run before apply: Helm applies configuration and workloads together',
      remedy:
        'Put the Job in the chart, with the annotation helm.sh/hook: pre-install,pre-upgrade. Or run it after rollout.',
    });
}
