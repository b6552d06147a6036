import { deliveryOf } from '../../delivery/choose.js';
import type { UndoCause } from '../../git/repositories.js';
import { withTimeout } from '../../pipeline/runner.js';
import { describeVerdicts } from '../../rollout/describe.js';
import { type Failure, failureOf } from '../../system/errors.js';
import type { Json } from '../../system/json.js';
import type { Logger } from '../../system/logger.js';
import type { UndoReport } from '../result.js';
import type { Clients } from './clients.js';
import type { Intent } from './journal.js';
import { builtInStep, type DeployStep, isBuiltIn } from './steps.js';

/** The steps whose undo is a revert in Git. */
export const COMMITTING = ['commit', 'find-merged'];

export type Undoing = {
  intents: readonly Intent[];
  /** Of the failed release, where it has a record. */
  startedAt?: string;
  /** Where a user's undo is looked up: no command is ever taken from a record. */
  pipeline: readonly DeployStep[];
  cause: UndoCause;
  clients: Clients;
  logger: Logger;
};

/** `written`: every write of the undo went through, whatever the verdict on the result. */
export type Undone = UndoReport & { written: boolean };

/** A forward deploy of the recorded state. Never throws: what it could not do is in `left`. */
export async function undo({ intents, startedAt, pipeline, cause, clients, logger }: Undoing): Promise<Undone> {
  const done: string[] = [];
  const left: Failure[] = [];
  const contextFor = (speaker: Logger) =>
    clients.write(speaker, { undoCause: cause, undid: (what) => done.push(what) });
  const saves = intents.flatMap(({ step, saved }) => (saved === undefined ? [] : [{ step, saved }]));
  const savedBy = (...steps: string[]) => saves.filter(({ step }) => steps.includes(step));

  async function inTurn(entries: { step: string; saved: Json }[]): Promise<void> {
    for (const { step: name, saved } of entries) {
      try {
        await clients.locked?.lock.guard();
        const step = isBuiltIn(name) ? await builtInStep(name) : pipeline.find(({ task }) => task.name === name);
        if (!step) logger.warn(`the step ${name} is no longer in the pipeline, so it cannot be undone`);
        await withTimeout(step?.user?.timeout, logger, async (timed) => step?.task.undo?.(saved, contextFor(timed)));
      } catch (error) {
        left.push({ ...failureOf(error), step: name });
      }
    }
  }

  logger.progress('putting back what was live');
  const applied = savedBy('configure', 'apply', 'find-applied');
  // Side by side, so that a push that hangs does not keep a broken release in the cluster.
  await Promise.all([inTurn(savedBy(...COMMITTING).reverse()), inTurn(applied)]);
  await inTurn(saves.filter(({ step }) => !isBuiltIn(step)).reverse());
  const written = left.length === 0;

  const context = contextFor(logger);
  const { handover } = await deliveryOf(context.project.environment);
  // Under a controller, the push alone has started a rollout.
  const rolledOut = applied.length > 0 || (handover?.controller && savedBy('commit').length > 0);
  if (handover && rolledOut && !left.some(({ step }) => step === 'apply')) {
    try {
      const verdicts = await handover.followUndo(
        applied.map(({ saved }) => saved),
        context,
        startedAt ? Date.parse(startedAt) : Date.now(),
      );
      if (verdicts.length > 0) done.push(`the earlier release is back: ${describeVerdicts(verdicts).summary}`);
    } catch (error) {
      const failure = failureOf(error);
      left.push({
        ...failure,
        step: 'rollout',
        message: failure.stage
          ? `the earlier release was put back, but is not healthy: ${failure.message}`
          : failure.message,
      });
    }
  }
  return { done, left, written };
}
