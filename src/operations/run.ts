import { setMaxListeners } from 'node:events';
import { isDirect, listingOf } from '../config/project.js';
import type { Change } from '../delivery/change.js';
import { keyOf } from '../kubernetes/objects/object.js';
import { type Emit, loggerOf } from '../pipeline/events.js';
import { Runner } from '../pipeline/runner.js';
import type { ValueMap } from '../pipeline/task.js';
import { isFree } from '../release/lock.js';
import { LockedRelease } from '../release/locked-release.js';
import type { Revision } from '../release/record.js';
import type { Entry } from '../release/recovery.js';
import type { Opening } from '../release/session.js';
import { ReleaseSession } from '../release/session.js';
import { onAbort, unlessAborted } from '../system/abort.js';
import { Halt } from '../system/errors.js';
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
  /** Whether its steps need the release's lock. */
  readonly locks: boolean;
  /** Filled in where it is one of several. */
  readonly joint: Pick<Context, 'jointCommit' | 'undoneWith' | 'moves'> & Pick<Revision, 'change'> = {};
  #beforeLockedStep: ((logger: Logger) => Promise<void>) | undefined;
  #wasLocked: LockedRelease | undefined;

  constructor(readonly request: RunRequest) {
    const { project, intent, steps, values, dryRun, emit } = request;
    const access = new Set(steps.flatMap(({ roles }) => roles.access ?? []));
    this.locks = !dryRun && isDirect(project.environment) && access.has('cluster-write');
    setMaxListeners(0, this.#lockLost.signal);
    this.clients = new Clients(request, {
      ...{ intent, access, warn: this.logger('').warn, locked: () => this.session.locked, joint: this.joint },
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
        environment: project.environment.name,
        restart,
        images,
        inventory,
        change: this.joint.change,
        listedAs: listingOf(project),
      };
    });
    this.runner = new Runner({
      ...{ steps, values, dryRun, emit },
      signal: AbortSignal.any([request.signal, this.#lockLost.signal]),
      readContext: (_step, logger) => this.clients.read(logger),
      writeContext: (step, logger) => this.clients.write(logger, { save: (saved) => this.record(step, { saved }) }),
      beforePlan: async (step, logger) => {
        // A step that is repeated must see what this run has written since.
        if (this.runner.finished.has(step) && this.written.size > 0) this.clients.forgetLive();
        if (values.pullRequest && !dryRun) throw new Halt('the pull request is not merged yet');
        if (step.roles.lock) await this.#beforeLockedStep?.(logger);
      },
      beforeRun: async (step) => (step.user?.irreversible ? this.record(step, { irreversible: true }) : undefined),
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

  record({ task, user, roles: { temporary } }: RunStep, entry: Partial<Entry>): Promise<void> {
    return this.session.record({ step: task.name, builtIn: user ? undefined : true, temporary, ...entry });
  }

  /** The steps that can still be undone. The rest follow a final release. */
  get undoable(): RunStep[] {
    const { steps } = this.request;
    if (!steps.some(({ roles }) => roles.final)) return steps;
    return steps.slice(0, steps.findLastIndex(({ roles, user }) => roles.final || (roles.changes && !user)) + 1);
  }

  get hasRecovered(): boolean {
    return Boolean(this.#wasLocked?.rolledBack);
  }

  /** Announces the steps. `lock` is awaited before each that needs the lock. */
  begin(lock: (logger: Logger) => Promise<void>): void {
    const { title, steps, dryRun, emit } = this.request;
    emit({ type: 'steps', title: `${title}${dryRun ? ' (dry run)' : ''}`, names: steps.map(({ task }) => task.name) });
    this.#beforeLockedStep = lock;
  }

  /** Asked for early, so that taking the lock need not wait for it. What fails here fails again there. */
  readonly freeLease = once(() =>
    this.clients.lease().then(
      (lease) => (isFree(lease) ? lease : undefined),
      () => undefined,
    ),
  );

  async wantsLock(logger: Logger): Promise<boolean> {
    const { needsLock } = this.request;
    return this.locks && !this.session.locked && (!needsLock || (await needsLock(this.clients.read(logger))));
  }

  /** Waits for the lock. Only `lockAll` calls this, since locks are taken in one order. */
  async lock(logger: Logger): Promise<void> {
    const locked = new LockedRelease(await this.clients.cluster(), await this.clients.release(), this.#wasLocked);
    const free = this.#wasLocked ? undefined : await unlessAborted(this.freeLease(), logger.signal);
    this.#wasLocked = locked;
    onAbort(locked.lock.lost, () => this.#lockLost.abort(locked.lock.lost.reason));
    await this.session.lock(locked, logger, free, this.request.intent.action === 'rollback');
  }

  /** Rolls back what a killed run left, and for `ship undo` what a failed one did. */
  open(logger: Logger): Promise<void> {
    const { intent } = this.request;
    return this.recover(logger, { rollback: intent.action === 'rollback' ? intent : undefined });
  }

  recover(logger: Logger, opening: Opening): Promise<void> {
    return this.session.open(logger, opening, async () => {
      // A pipeline that no longer loads is for a deploy to report, and must not hold up an undo.
      for (const { roles } of await loadSteps(this.request.project, { importModules: false }).catch(() => []))
        await roles.whenAbandoned?.(this.clients.write(logger)).catch(() => logger.signal.throwIfAborted());
    });
  }

  async close(): Promise<void> {
    await this.session.close();
    this.clients.close();
  }
}
