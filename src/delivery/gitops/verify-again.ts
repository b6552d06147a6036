import { nameOf } from '../../kubernetes/objects/object.js';
import { runChecks } from '../../rollout/checks/checks.js';
import { soak } from '../../rollout/soak.js';
import { ShipError } from '../../system/errors.js';
import { short } from '../../system/sha.js';
import { SyncWaiter } from './sync-waiter.js';
import type { GitOpsTarget } from './target.js';
import { type Awaited, judge } from './wait.js';

// A release that is up has its verdict at once.
const DEADLINE_MS = 15_000;

/** Git holds no mark of a release that was verified, so this verifies it again, as far as that takes only reading. */
export async function verifyAgain(awaited: Awaited, target: GitOpsTarget): Promise<void> {
  const { goal, expected } = awaited;
  const { app, cluster, namespace } = target;
  const progress = await new SyncWaiter(goal, expected, target).look();
  if (progress.failure) throw new ShipError(progress.failure);
  if (progress.stage !== 'done' || (expected.unseen && progress.unchecked))
    throw new ShipError({
      reason: 'NotSynced',
      object: nameOf(app.ref),
      message: `${app.controller} has not shown ${short(goal.sha)} to be healthy: ${progress.summary}`,
    });

  const { dir, environment } = target.project;
  const options = { ...target, deadlineMs: DEADLINE_MS };
  const { subjects, verdicts } = await judge(awaited, progress, options, target);
  const checks = environment.verify.filter((check) => 'http' in check && ('url' in check.http || !expected.unseen));
  await soak(cluster, subjects, verdicts, { ...options, soakMs: environment.soakMs }, async (pods, signal) => {
    await runChecks(checks, { ...options, cluster, namespace, pods, signal, cwd: dir });
  });
}
