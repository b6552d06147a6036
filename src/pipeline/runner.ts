import { setMaxListeners } from 'node:events';
import { withTimeout } from '../system/abort.js';
import { pick } from '../system/data.js';
import { failureOf, Halt, ShipError, Unanswered } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import { retry } from '../system/retry.js';
import { type Emit, loggerOf, type StepReport } from './events.js';
import { dependencies, downstreamOf, inputsOfStep, Stale, type Step, type ValueMap } from './task.js';

const MOST_REPEATS = 50;

type Pipeline<Item, Read, Write> = {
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
  afterStep?(step: Item): void;
};

type Outcome = Omit<StepReport, 'name' | 'ms'>;

/** Runs steps in their order, and passes each one's outputs to those that name them. */
export class Runner<Read, Write, Item extends Step<Read, Write>> {
  /** The first step to throw. No step starts after that. */
  stopped: { step: string; error: unknown } | undefined;
  /** The steps that have given their outputs. */
  readonly finished = new Set<Item>();
  readonly #reports = new Map<Item, StepReport>();
  readonly #stop = new AbortController();
  readonly #signal: AbortSignal;
  readonly #waitsFor: Map<Item, Item[]>;

  constructor(private readonly pipeline: Pipeline<Item, Read, Write>) {
    this.#waitsFor = dependencies(pipeline.steps, Object.keys(pipeline.values));
    this.#signal = AbortSignal.any([pipeline.signal, this.#stop.signal]);
    setMaxListeners(0, this.#signal);
  }

  get reports(): StepReport[] {
    return this.pipeline.steps.flatMap((step) => this.#reports.get(step) ?? []);
  }

  reportOf(step: Item): StepReport | undefined {
    return this.#reports.get(step);
  }

  /** Runs the next of the pipeline's steps. Resolves once none is running, also after a failure. */
  async run(steps: readonly Item[] = this.pipeline.steps): Promise<void> {
    const running = new Map<Item, Promise<void>>();
    for (const step of steps) {
      const earlier = this.#waitsFor.get(step)?.map((other) => running.get(other)) ?? [];
      running.set(
        step,
        Promise.all(earlier).then(() => this.#execute(step)),
      );
    }
    await Promise.all(running.values());
  }

  /** Leaves steps out, with the reason in their reports. */
  skip(steps: readonly Item[], summary: string): void {
    for (const step of steps) this.#reports.set(step, { name: step.task.name, status: 'skipped', ms: 0, summary });
  }

  stop(step: string, error: unknown): void {
    const { signal } = this.pipeline;
    if (error instanceof Unanswered) this.stopped = { step, error };
    this.stopped ??= { step, error: signal.aborted ? signal.reason : error };
    this.#stop.abort(signal.reason);
  }

  async #execute(step: Item): Promise<void> {
    const { emit, beforePlan, afterStep } = this.pipeline;
    const { name } = step.task;
    const start = performance.now();
    let outcome: Outcome = { status: 'skipped' };
    if (!this.stopped) {
      const logger = loggerOf(name, emit, this.#signal);
      emit({ type: 'started', step: name });
      try {
        this.#signal.throwIfAborted();
        await beforePlan?.(step, logger);
        outcome = await this.#attempt(step, logger);
        this.finished.add(step);
        afterStep?.(step);
      } catch (error) {
        const isExcused =
          step.optional && !this.#signal.aborted && !(error instanceof Halt || error instanceof Unanswered);
        if (this.stopped) outcome = { status: 'skipped', summary: 'stopped' };
        else if (!(error instanceof Halt)) outcome = { status: 'failed' };
        else
          outcome = {
            status: error.acted ? (this.pipeline.dryRun ? 'planned' : 'done') : 'skipped',
            summary: error.message,
          };
        if (isExcused) {
          const { message, logs = [] } = failureOf(error);
          logger.warn([`the step ${name} failed: ${message}`, ...logs.slice(-3)].join('\n'));
          outcome.summary = 'the run goes on without it';
        } else this.stop(name, error);
      }
    }
    const ms = Math.round(performance.now() - start) + (this.#reports.get(step)?.ms ?? 0);
    const report = { name, ms, ...outcome };
    // A step that is repeated, and has nothing more to do, has still run.
    if (report.status !== 'skipped' || !this.#reports.has(step)) this.#reports.set(step, report);
    emit({ type: 'ended', report });
  }

  #attempt(step: Item, logger: Logger): Promise<Outcome> {
    const { timeoutMs, retries = 0 } = step;
    const { signal } = logger;
    let [failures, repeats] = [0, 0];
    let stale: Stale | undefined;
    const attempt = async () => {
      const before = this.pipeline.steps.slice(0, this.pipeline.steps.indexOf(step));
      for (const earlier of stale ? downstreamOf(stale.input, before) : []) await this.#execute(earlier);
      signal.throwIfAborted();
      return withTimeout(timeoutMs, logger, (timed) => this.#perform(step, timed));
    };
    const when = (error: unknown) => {
      stale = error instanceof Stale ? error : undefined;
      if (signal.aborted || (!stale && ++failures > retries)) return false;
      if (!stale) logger.warn(`${failureOf(error).message}; trying again (${failures} of ${retries})`);
      else if (++repeats <= MOST_REPEATS) logger.progress(`${stale.message}; repeating the steps that read it`);
      else {
        const message = `${stale.message}, ${MOST_REPEATS} times over`;
        throw new ShipError({ reason: 'Contention', message, remedy: 'Run again.' });
      }
      return true;
    };
    // Runs that all came back at once would collide again.
    const waitMs = () => (stale ? Math.random() * Math.min(repeats * 250, 3000) : Math.min(failures * 500, 5000));
    return retry(attempt, { when, waitMs, signal });
  }

  async #perform(step: Item, logger: Logger): Promise<Outcome> {
    const { values, dryRun, readContext, writeContext, beforeRun } = this.pipeline;
    const { task } = step;
    const lacking = task.needs.find((name) => values[name] === undefined);
    if (lacking && !dryRun)
      throw new ShipError({
        reason: 'IncompletePipeline',
        message: `the step "${task.name}" needs "${lacking}", which an earlier step lists under gives, but did not return`,
        remedy: 'Return it from run, and under predicted from plan.',
      });
    const inputs = pick(values, inputsOfStep(step));
    const { plan, predicted, summary, details, cautions, skip, failure } = await task.plan(
      inputs,
      readContext(step, logger),
    );
    if (failure || skip !== undefined || dryRun) {
      Object.assign(values, pick(predicted, task.gives));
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
    await beforeRun?.(step);
    const outputs = await task.run(plan, writeContext(step, logger));
    Object.assign(values, pick(outputs, task.gives));
    const [line, ...more] = (task.summarize?.(outputs, plan) ?? summary)?.split('\n') ?? [];
    return { status: 'done', summary: line, details: more.join('\n') || undefined };
  }
}
