import { isDirect } from '../config/project.js';
import type { Undo } from '../release/recovery.js';
import { describeVerdicts } from '../rollout/describe.js';
import { withTimeout } from '../system/abort.js';
import type { Json } from '../system/data.js';
import { type Failure, failureOf } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import type { Context } from '../tasks/context.js';
import { commitsOnly, deliveryOf } from '../tasks/delivery.js';
import { deploys, type Roles, type RunStep } from '../tasks/roles.js';
import { rollout } from '../tasks/rollout.js';
import { builtInStep } from './steps.js';

type Undoing = {
  context(logger: Logger, hooks: Pick<Context, 'undid' | 'undoCause'>): Context;
  /** Where a user's undo is looked up: no command is ever taken from a record. */
  userStep(name: string): Promise<RunStep | undefined>;
  /** Resolves only while the lock is held. */
  guard(): Promise<void> | undefined;
};

/** A forward deploy of the recorded state, in the order that the steps' roles call for. */
export function undoWith({ context: contextOf, userStep, guard }: Undoing): Undo {
  return async (entries, { cause, startedAt }, logger) => {
    const done: string[] = [];
    const left: Failure[] = [];
    const contextFor = (own: Logger) => contextOf(own, { undoCause: cause, undid: (what) => done.push(what) });
    const context = contextFor(logger);
    async function attempt<Value>(step: string, work: () => Promise<Value>): Promise<Value | undefined> {
      try {
        await guard();
        return await work();
      } catch (error) {
        return void left.push({ ...failureOf(error), step });
      }
    }

    const saves: { name: string; saved: Json; step?: RunStep }[] = [];
    for (const { step: name, builtIn, saved } of entries) {
      if (saved === undefined) continue;
      const known = builtInStep(name);
      // The first release did not mark built-in steps, but let no user's step have the name of one that it had.
      const isOwn = builtIn || (known && !known.roles.internal);
      saves.push({ name, saved, step: isOwn ? known : await attempt(name, () => userStep(name)) });
    }
    const changing = (what: Roles['changes']) => saves.filter(({ step }) => (step?.roles.changes ?? 'other') === what);
    async function lastFirst(some: typeof saves): Promise<void> {
      for (const { name, saved, step } of some.toReversed()) {
        if (!step) logger.warn(`the step ${name} is no longer in the pipeline, so it cannot be undone`);
        await attempt(name, () =>
          withTimeout(step?.user?.timeout, logger, async (timed) => step?.task.undo?.(saved, contextFor(timed))),
        );
      }
    }

    logger.progress('putting back what was live');
    const applied = changing('cluster').map(({ saved }) => saved);
    const last = changing('cluster').at(-1)?.name;
    // Side by side, so that a push that hangs does not keep a broken release in the cluster.
    await Promise.all([
      lastFirst(changing('git')),
      last && attempt(last, async () => (await deliveryOf(context)).undo(applied)),
    ]);
    await lastFirst(changing('other'));
    const written = left.length === 0;

    // Under a controller, the push alone has started a rollout.
    const isPushed =
      !isDirect(context.project.environment) &&
      saves.some(({ step }) => step && deploys(step) && step.roles.changes === 'git');
    if (
      (last || isPushed) &&
      context.access.has('cluster-read') &&
      !commitsOnly(context) &&
      !left.some(({ step }) => step === last)
    ) {
      try {
        const verdicts = await (await deliveryOf(context)).waitForUndo(
          applied,
          startedAt ? Date.parse(startedAt) : Date.now(),
        );
        if (verdicts.length > 0) done.push(`the earlier release is back: ${describeVerdicts(verdicts).summary}`);
      } catch (error) {
        const failure = failureOf(error);
        const message = `${failure.stage ? 'the earlier release was put back, but is not healthy: ' : ''}${failure.message}`;
        left.push({ ...failure, step: rollout.name, message });
      }
    }
    return { done, left, written };
  };
}
