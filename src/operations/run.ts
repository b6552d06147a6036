import { setMaxListeners } from 'node:events';
import { isDirect } from '../config/project.js';
import type { Change } from '../delivery/change.js';
import { keyOf } from '../kubernetes/objects/object.js';
import { type Emit, loggerOf } from '../pipeline/events.js';
import { Runner } from '../pipeline/runner.js';
import type { ValueMap } from '../pipeline/task.js';
import { freeLease } from '../release/lock.js';
import { LockedRelease } from '../release/locked-release.js';
import type { Entry } from '../release/recovery.js';
import { ReleaseSession } from '../release/session.js';
import { onAbort, unlessAborted } from '../system/abort.js';
import { failureOf, Halt } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import { once } from '../system/once.js';
import type { Context, Intent, ReadContext } from '../tasks/context.js';
import type { RunStep } from '../tasks/roles.js';
import type { Values } from '../tasks/values.js';
import { Clients, type Setting } from './clients.js';
import { loadSteps } from './steps.js';
import { undoWith } from './undo.js';

export type RunRequest = Setting & {
  intent: Intent;
  title: string;
  steps: RunStep[];
  /** What is given from the start. The steps' outputs are added to it. */
  values: Partial<Values> & ValueMap;
  dryRun: boolean;
  /** Aborted with the failure that stands for the interruption. */
  signal: AbortSignal;
  emit: Emit;
  /** Asked before the lock is taken, which would make the namespace of a release that was never deployed. */
  needsLock?(context: ReadContext): Promise<boolean>;
};

/** The steps of one release, with their connections and their session. The caller finalizes or undoes it, then closes it. */
export class Run {
  readonly session: ReleaseSession;
  readonly runner: Runner<ReadContext, Context, RunStep>;
  readonly clients: Clients;
  /** What has been handed to the cluster, also by a step that was then repeated. */
  readonly written = new Map<string, Change>();
  /** Fires when the lock is lost. Nothing else stops an undo, or what follows a final release. */
  readonly #lockLost = new AbortController();
  readonly #locks: boolean;

  constructor(readonly request: RunRequest) {
    const { project, intent, steps, values, dryRun, emit } = request;
    const access = new Set(steps.flatMap(({ roles }) => roles.access ?? []));
    this.#locks = !dryRun && isDirect(project.environment) && access.has('cluster-write');
    setMaxListeners(0, this.#lockLost.signal);
    this.clients = new Clients(request, {
      ...{ intent, access, warn: this.logger('').warn, locked: () => this.session.locked },
      steps: steps.map(({ task }) => task.name),
      irreversible: () =>
        steps.flatMap((step) =>
          step.user?.irreversible && this.runner.reportOf(step)?.status !== 'skipped' ? step.task.name : [],
        ),
    });
    const undo = undoWith({
      context: (logger, hooks) => this.clients.write(logger, hooks),
      userStep: async (name) => {
        const isIt = ({ user }: RunStep) => user?.name === name;
        return steps.find(isIt) ?? (await loadSteps(project)).find(isIt);
      },
      guard: () => this.session.locked?.lock.guard(),
    });
    this.session = new ReleaseSession(undo, () => {
      const { source, images = [], commit, restores, inventory } = values;
      const restart = intent.action === 'restart' || undefined;
      return {
        source: source?.commit ?? '',
        dirty: source?.dirty || undefined,
        commit: commit ?? undefined,
        restores,
        restart,
        images,
        inventory,
      };
    });
    const record = ({ task, user, roles: { temporary } }: RunStep, entry: Partial<Entry>) =>
      this.session.record({ step: task.name, builtIn: user ? undefined : true, temporary, ...entry });
    this.runner = new Runner({
      ...{ steps, values, dryRun, emit },
      signal: AbortSignal.any([request.signal, this.#lockLost.signal]),
      readContext: (_step, logger) => this.clients.read(logger),
      writeContext: (step, logger) => this.clients.write(logger, { save: (saved) => record(step, { saved }) }),
      beforePlan: async (step, logger) => {
        // A step that is repeated must see what this run has written since.
        if (this.runner.finished.has(step) && this.written.size > 0) this.clients.forgetLive();
        if (values.pullRequest && !dryRun) throw new Halt('the pull request is not merged yet');
        if (step.roles.lock && this.#locks && !this.session.locked) await this.#lock(logger);
      },
      beforeRun: async (step) => (step.user?.irreversible ? record(step, { irreversible: true }) : undefined),
      afterStep: ({ roles }) => {
        if (roles.changes !== 'cluster' || dryRun) return;
        for (const change of values.changes ?? [])
          if (!this.written.has(keyOf(change))) this.written.set(keyOf(change), change);
      },
    });
  }

  /** A logger that no interruption stops. */
  logger(step: string): Logger {
    return loggerOf(step, this.request.emit, this.#lockLost.signal);
  }

  /** Runs the steps that can still be undone. Resolves to the rest. */
  async start(): Promise<RunStep[]> {
    const { title, steps, dryRun, emit } = this.request;
    emit({ type: 'steps', title: `${title}${dryRun ? ' (dry run)' : ''}`, names: steps.map(({ task }) => task.name) });
    if (this.#locks) void this.#freeLease();
    const isFinal = steps.some(({ roles }) => roles.final);
    const end = isFinal
      ? steps.findLastIndex(({ roles, user }) => roles.final || (roles.changes && !user)) + 1
      : steps.length;
    await this.runner.run(steps.slice(0, end));
    return steps.slice(end);
  }

  /** A build that fails is no reason to leave half of a killed run's release in the cluster. */
  async recoverAnyway(step: string): Promise<void> {
    const logger = loggerOf(step, this.request.emit, this.request.signal);
    // Without the source, the checks of access have not passed either.
    if (!this.#locks || this.session.locked || logger.signal.aborted || !this.request.values.source) return;
    try {
      const { record, heldBy } = await this.clients.read(logger).past();
      if (!heldBy && record.history.some(({ status }) => status === 'pending')) await this.#lock(logger);
    } catch (error) {
      logger.warn(`an earlier run was cut off, and could not be rolled back: ${failureOf(error).message}`);
    }
  }

  async close(): Promise<void> {
    await this.session.close();
    this.clients.close();
  }

  /** Asked for early, so that taking the lock need not wait for it. What fails here fails again there. */
  readonly #freeLease = once(() =>
    Promise.all([this.clients.cluster(), this.clients.release()])
      .then(([cluster, release]) => freeLease(cluster, release))
      .catch(() => undefined),
  );

  async #lock(logger: Logger): Promise<void> {
    const { project, intent, needsLock } = this.request;
    if (needsLock && !(await needsLock(this.clients.read(logger)))) return;
    const locked = new LockedRelease(await this.clients.cluster(), await this.clients.release());
    onAbort(locked.lock.lost, () => this.#lockLost.abort(locked.lock.lost.reason));
    await this.session.open(locked, logger, {
      free: await unlessAborted(this.#freeLease(), logger.signal),
      rollback: intent.action === 'rollback' ? intent : undefined,
      whenAbandoned: async () => {
        // A pipeline that no longer loads is for a deploy to report, and must not hold up an undo.
        for (const { roles } of await loadSteps(project, { importModules: false }).catch(() => []))
          await roles.whenAbandoned?.(this.clients.write(logger)).catch(() => logger.signal.throwIfAborted());
      },
    });
  }
}
