import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Project } from '../../config/project.js';
import { helmVersion } from '../../manifests/chart/helm.js';
import { recordKind } from '../../manifests/chart/history.js';
import { packageAt } from '../../manifests/sources/find-files.js';
import { UsageError } from '../../system/errors.js';
import type { Delivery } from '../delivery.js';
import { type DirectTarget, directDelivery, followRestored } from '../direct.js';
import { diffWithHelm } from './diff.js';
import { restoredBy, type Upgrade, undoUpgrades } from './undo.js';
import { upgrade } from './upgrade.js';
import { oneChart } from './wanted.js';

const LONGEST_NAME = 53;

/** `helm upgrade --install`, with ship's own verdict. With `rollback`, the manifests are those of an earlier release. */
export function helmDelivery(target: DirectTarget, rollback: boolean): Delivery {
  checkSetup(target.project);
  const resource = `${recordKind().toLowerCase()}s`;
  const { namespace } = target.release;
  const direct = directDelivery(
    target,
    ['list', 'create', 'update', 'delete'].map((verb) => ({ verb, group: '', resource, namespace })),
  );
  return {
    ...direct,
    preflight: async (run) => (await Promise.all([direct.preflight(run), helmVersion()]))[0],
    diff: async (bumped) => diffWithHelm(bumped, rollback, { ...target, past: await target.past() }),
    apply: (release, save) => upgrade(release, rollback, save, target),
    undo: (saved) => undoUpgrades(saved as Upgrade[], target),
    waitForUndo: async (saved, failedSince) =>
      followRestored(await restoredBy(saved as Upgrade[], target), failedSince, target),
  };
}

function checkSetup({ dir, environment }: Project): void {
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
}
