import { otherEnvironment } from '../release/environment.js';
import { failureOf, ShipError } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import type { Run } from './run.js';
import { findUnfinished, recoverChanges } from './unfinished-change.js';

/**
 * Takes the locks of `runs`, and settles in all of its releases any change that a killed run left in one of them.
 * The caller then opens each.
 */
export async function lockAll(runs: readonly Run[], logger: Logger): Promise<void> {
  const wanted = await Promise.all(runs.map((run) => run.wantsLock(logger)));
  const own = runs.filter((_run, index) => wanted[index]);
  const others: Run[] = [];
  try {
    for (;;) {
      await takeInOrder([...own, ...others], logger);
      for (const { session, request } of own) {
        const refusal = await otherEnvironment(session.locked?.record, request);
        if (refusal) throw new ShipError(refusal);
      }
      const unfinished = await findUnfinished([...own, ...others], logger);
      if (!unfinished) return;
      const missing = unfinished.releases.filter(({ run, pending }) => pending && !run.session.locked);
      if (missing.length === 0) return await recoverChanges(unfinished, others.length === 0, logger);
      // Waiting for one lock while holding a later one could wait for ever.
      await Promise.all([...own, ...others].map(({ session }) => session.unlock()));
      others.push(...missing.map(({ run }) => run));
    }
  } finally {
    await Promise.all(others.map((run) => run.close()));
  }
}

/** The order is the same for every run, so two never wait for each other. */
export async function takeInOrder(runs: readonly Run[], logger: Logger): Promise<void> {
  const keyed = await Promise.all(runs.map(async (run) => ({ run, key: await run.clients.lockKey() })));
  for (const { run } of keyed) void run.freeLease();
  for (const { run } of keyed.sort((a, b) => (a.key < b.key ? -1 : 1))) await run.lock(logger);
}

/** A build that fails is no reason to leave half of a killed run's release in the cluster. */
export async function recoverAnyway(runs: readonly Run[], logger: Logger): Promise<void> {
  // Without the source, the checks of access have not passed either.
  if (logger.signal.aborted || !runs.some(({ request }) => request.values.source)) return;
  if (runs.some(({ session }) => session.locked)) return;
  const isDue = async ({ locks, clients }: Run) => {
    if (!locks) return false;
    const { record, heldBy } = await clients.past();
    return !heldBy && record.history.some(({ status }) => status === 'pending');
  };
  const found = await Promise.all(runs.map((run) => isDue(run).catch(() => false)));
  const due = runs.filter((_run, index) => found[index]);
  try {
    await lockAll(due, logger);
    for (const run of due) await run.open(logger);
  } catch (error) {
    logger.warn(`an earlier run was cut off, and could not be rolled back: ${failureOf(error).message}`);
  }
}
