import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { failureOf, Halt, ShipError } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import { formatDuration } from '../system/quantities.js';
import type { Emit, StepReport } from './events.js';
import { loggerOf } from './events.js';
import { dependencies, type Step, type ValueMap } from './order.js';
import { Stale } from './task.js';

const MOST_REPEATS = 50;

export type Run<Item, Read, Write> = {
  steps: readonly Item[];
  /** What is given from the start. The steps' outputs are added to it. */
  values: ValueMap;
  /** Calls `plan` alone, and passes on the predicted outputs. */
  dryRun: boolean;
  signal: AbortSignal;
  emit: Emit;
  readContext(step: Item, logger: Logger): Read;
  writeContext(step: Item, logger: Logger): Write;
  beforePlan?(step: Item, logger: Logger): Promise<void>;
  beforeRun?(step: Item): Promise<void>;
  afterStep?(step: Item, logger: Logger): Promise<void>;
};

export type Ending = {
  /** One for each step, reached or not. */
  reports: StepReport[];
  /** The first step to throw. */
  stopped?: { step: string; error: unknown };
};

type Outcome = Omit<StepReport, 'name' | 'ms'>;

/** Starts each step when what it needs is there. Resolves once no step is running, also after a failure. */
export async function runPipeline<Read, Write, Item extends Step<Read, Write>>(
  run: Run<Item, Read, Write>,
): Promise<Ending> {
  const waitsFor = dependencies(run.steps, Object.keys(run.values));
  const stop = new AbortController();
  const signal = AbortSignal.any([run.signal, stop.signal]);
  setMaxListeners(0, signal);
  const reports = new Map<Item, StepReport>();
  let stopped: Ending['stopped'];

  async function perform(step: Item, logger: Logger): Promise<Outcome> {
    const { task } = step;
    const names = [...task.needs, ...(task.wants ?? [])].filter((name) => name in run.values);
    const inputs = Object.fromEntries(names.map((name) => [name, run.values[name]]));
    const { plan, predicted, summary, details, cautions, skip, failure } = await task.plan(
      inputs,
      run.readContext(step, logger),
    );
    if (failure || skip !== undefined || run.dryRun) {
      Object.assign(run.values, predicted);
      for (const caution of cautions ?? []) logger.warn(caution);
      if (failure) throw new ShipError(failure);
      if (skip !== undefined) return { status: 'skipped', summary: skip };
      return {
        status: 'planned',
        summary,
        details: (typeof details === 'function' ? await details() : details) || undefined,
      };
    }
    logger.signal.throwIfAborted();
    await run.beforeRun?.(step);
    const outputs = await task.run(plan, run.writeContext(step, logger));
    Object.assign(run.values, outputs);
    const [line, ...more] = (task.summarize?.(outputs, plan) ?? summary)?.split('\n') ?? [];
    return { status: 'done', summary: line, details: more.join('\n') || undefined };
  }

  async function attempt(step: Item): Promise<Outcome> {
    const { name } = step.task;
    const logger = loggerOf(name, run.emit, signal);
    for (let retries = 0, repeats = 0; ; ) {
      try {
        return await withTimeout(step.timeoutMs, logger, (timed) => perform(step, timed));
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof Stale) {
          if (++repeats > MOST_REPEATS)
            throw new ShipError({
              reason: 'Contention',
              message: `${error.message}, ${MOST_REPEATS} times over`,
              remedy: 'Run again.',
            });
          logger.progress(`${error.message}; repeating ${error.steps.join(' and ')}`);
          // Racers that all came back at once would collide again.
          await sleep(Math.random() * Math.min(repeats * 250, 3000), undefined, { signal });
          for (const earlier of run.steps.filter(({ task }) => error.steps.includes(task.name)))
            await perform(earlier, logger);
        } else if (retries++ < (step.retries ?? 0)) {
          logger.warn(`${failureOf(error).message}; trying again (${retries} of ${step.retries})`);
          await sleep(Math.min(retries * 500, 5000), undefined, { signal });
        } else throw error;
      }
    }
  }

  async function execute(step: Item): Promise<void> {
    const { name } = step.task;
    const start = performance.now();
    let outcome: Outcome = { status: 'skipped' };
    if (!stopped) {
      const logger = loggerOf(name, run.emit, signal);
      run.emit({ type: 'started', step: name });
      try {
        signal.throwIfAborted();
        await run.beforePlan?.(step, logger);
        outcome = await attempt(step);
        await run.afterStep?.(step, logger);
      } catch (error) {
        if (stopped) outcome = { status: 'skipped', summary: 'stopped' };
        else outcome = error instanceof Halt ? { status: 'skipped', summary: error.message } : { status: 'failed' };
        stopped ??= { step: name, error: run.signal.aborted ? run.signal.reason : error };
        stop.abort();
      }
    }
    const report = { name, ms: Math.round(performance.now() - start), ...outcome };
    reports.set(step, report);
    run.emit({ type: 'ended', report });
  }

  const running = new Map<Item, Promise<void>>();
  for (const [step, earlier] of waitsFor) {
    running.set(
      step,
      Promise.all(earlier.map((other) => running.get(other))).then(() => execute(step)),
    );
  }
  await Promise.all(running.values());
  return { reports: run.steps.flatMap((step) => reports.get(step) ?? []), stopped };
}

/** Gives `work` a logger whose signal also fires after `timeoutMs`. */
export async function withTimeout<Value>(
  timeoutMs: number | undefined,
  logger: Logger,
  work: (logger: Logger) => Promise<Value>,
): Promise<Value> {
  if (timeoutMs === undefined) return work(logger);
  const timeout = new AbortController();
  const message = `did not end within ${formatDuration(timeoutMs)}`;
  const error = new ShipError({ reason: 'Timeout', message, remedy: 'Find what it waits for, or raise its timeout.' });
  const timer = setTimeout(() => timeout.abort(error), timeoutMs);
  try {
    return await work({ ...logger, signal: AbortSignal.any([logger.signal, timeout.signal]) });
  } catch (cause) {
    throw timeout.signal.aborted ? error : cause;
  } finally {
    clearTimeout(timer);
  }
}
