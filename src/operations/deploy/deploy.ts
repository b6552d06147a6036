import { setMaxListeners } from 'node:events';
import type { Project } from '../../config/project.js';
import { deliveryOf } from '../../delivery/choose.js';
import type { Delivery } from '../../delivery/delivery.js';
import type { Emit } from '../../pipeline/events.js';
import { loggerOf } from '../../pipeline/events.js';
import { dependencies, type ValueMap } from '../../pipeline/order.js';
import { type Ending, runPipeline } from '../../pipeline/runner.js';
import { Superseded } from '../../release/order.js';
import { currentRevision } from '../../release/record.js';
import { type Failure, failureOf, Halt } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';
import type { RunOptions } from '../../tasks/run-context.js';
import type { Values } from '../../tasks/values.js';
import type { Result } from '../result.js';
import { Clients } from './clients.js';
import { prune, recordSuccess } from './finish.js';
import { type Intent, Journal } from './journal.js';
import { recover, StillStuck } from './recovery.js';
import { resultOf } from './result.js';
import { type Settled, settleFailure, stuck } from './settle.js';
import { completeSteps, type DeployStep } from './steps.js';

export type Deploy = {
  project: Project;
  options: RunOptions;
  kubeconfig?: string;
  /** The environment's whole pipeline, and those of its steps that run. */
  pipeline: DeployStep[];
  steps: DeployStep[];
  /** What is given from the start. The steps' outputs are added to it. */
  values: Partial<Values> & ValueMap;
  dryRun: boolean;
  undo: boolean;
  /** Aborted with the failure that stands for the interruption. */
  signal: AbortSignal;
  emit: Emit;
};

/** One release from start to end: lock, recovery, pipeline, undo, pruning. `error` is what the failure came from. */
export async function deploy(request: Deploy): Promise<{ result: Result; error?: unknown }> {
  const { environment } = request.project;
  const delivery = await deliveryOf(environment);
  const steps = await completeSteps(request.steps, environment);
  dependencies(steps, Object.keys(request.values));
  const run = new Run({ ...request, steps }, delivery);
  try {
    return await run.toEnd();
  } finally {
    await run.close();
  }
}

// Building is done without the lock. From these steps on, what is read must still be so when it is written.
const LOCKING = ['recall', 'bump', 'validate'];

class Run {
  readonly #names: string[];
  readonly #clients: Clients;
  readonly #journal: Journal;
  readonly #lockLost = new AbortController();
  readonly #signal: AbortSignal;
  /** From here on nothing is undone. */
  #final = false;

  constructor(
    private readonly request: Deploy,
    private readonly delivery: Delivery,
  ) {
    const { steps, values, emit, signal } = request;
    this.#names = steps.map(({ task }) => task.name);
    this.#clients = new Clients({
      ...request,
      steps: this.#names,
      warn: (text) => emit({ type: 'warning', step: '', text }),
    });
    this.#journal = new Journal(values, () => this.#clients.locked);
    this.#signal = AbortSignal.any([signal, this.#lockLost.signal]);
    setMaxListeners(0, this.#signal, this.#lockLost.signal);
  }

  async toEnd(): Promise<{ result: Result; error?: unknown }> {
    const { project, values, dryRun, emit } = this.request;
    const { release, name } = project.environment;
    emit({ type: 'steps', title: `${release} to ${name}${dryRun ? ' (dry run)' : ''}`, names: this.#names });
    if (this.#locks) void this.#clients.freeLease();
    const { reports, stopped } = await this.#runSteps();
    const failure =
      stopped && !(stopped.error instanceof Halt) ? { step: stopped.step, ...failureOf(stopped.error) } : undefined;
    const settled = failure && (await this.#settle(failure, stopped?.error));
    if (stopped && !failure) await this.#journal.drop();

    const record = this.#clients.locked?.record;
    const result = resultOf({
      ...{ values, reports, failure, settled, dryRun },
      environment: name,
      release: this.#journal.revision?.number ?? (record && this.#final ? currentRevision(record)?.number : undefined),
      superseded: stopped?.error instanceof Superseded,
      handsOver: this.delivery.handover !== undefined,
    });
    return { result, error: failure && stopped?.error };
  }

  async close(): Promise<void> {
    const { source } = this.request.values;
    await this.#clients.locked?.lock.free(this.#final && !source?.dirty ? source?.commit : undefined);
    this.#clients.close();
  }

  async #runSteps(): Promise<Ending> {
    const { steps, values, dryRun, emit } = this.request;
    const note = async (intent: Intent) => (this.#final ? undefined : this.#journal.add(intent));
    const ending = await runPipeline({
      ...{ steps, values, dryRun, emit, signal: this.#signal },
      readContext: (_step, logger) => this.#clients.read(logger),
      writeContext: ({ task }, logger) =>
        this.#clients.write(logger, { save: (saved) => note({ step: task.name, saved }) }),
      beforePlan: async ({ task }, logger) => {
        if (values.pullRequest && !dryRun) throw new Halt('the pull request is not merged yet');
        if (this.#locks && !this.#clients.locked && LOCKING.includes(task.name)) await this.#lock(logger);
      },
      beforeRun: async ({ task, user }) =>
        user?.irreversible ? note({ step: task.name, irreversible: true }) : undefined,
      afterStep: async ({ task }, logger) => (task.name === 'verify' && !dryRun ? this.#finish(logger) : undefined),
    });
    if (ending.stopped || this.#final || dryRun) return ending;
    const step = this.#names.at(-1) ?? '';
    return this.#finish(loggerOf(step, emit, this.#signal)).then(
      () => ending,
      (error: unknown) => ({ ...ending, stopped: { step, error } }),
    );
  }

  get #locks(): boolean {
    return !this.request.dryRun && this.delivery.direct && this.#names.includes('apply');
  }

  async #lock(logger: Logger): Promise<void> {
    const locked = await this.#clients.lock(logger);
    locked.lock.lost.addEventListener('abort', () => this.#lockLost.abort(locked.lock.lost.reason));
    await recover(locked, {
      pipeline: this.request.pipeline,
      clients: this.#clients,
      logger,
      requested: this.#names.includes('recall'),
    });
  }

  async #finish(logger: Logger): Promise<void> {
    const { values, steps } = this.request;
    const { locked } = this.#clients;
    if (locked) await recordSuccess(locked, this.#journal, values, this.delivery.prunes);
    this.#final = true;
    if (!values.verdicts) return;
    if (locked && this.delivery.prunes) await prune(locked, values, logger);
    for (const { task } of steps) await task.whenFinal?.(values, this.#clients.write(logger));
  }

  async #settle(failure: Failure, error: unknown): Promise<Settled> {
    const { project, pipeline, emit, undo, dryRun } = this.request;
    if (this.#final || dryRun) return { outcome: 'failed' };
    const fix = `ship undo ${project.environment.name}`;
    if (error instanceof StillStuck) return stuck(error.undone, fix);
    if (this.#locks && !this.#clients.locked && failure.step !== 'preflight')
      await this.#recoverAnyway(failure.step ?? '');
    return settleFailure(failure, {
      journal: this.#journal,
      clients: this.#clients,
      pipeline,
      emit,
      undo,
      fix,
      signal: this.#lockLost.signal,
    });
  }

  /** A build that fails is no reason to leave half of a killed run's release in the cluster. */
  async #recoverAnyway(step: string): Promise<void> {
    const logger = loggerOf(step, this.request.emit, this.#signal);
    try {
      if (!this.#signal.aborted && (await this.#clients.isAbandoned())) await this.#lock(logger);
    } catch (error) {
      logger.warn(`an earlier run was cut off, and could not be rolled back: ${failureOf(error).message}`);
    }
  }
}
