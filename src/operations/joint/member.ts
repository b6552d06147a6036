import { isDirect, labelOf, type Project } from '../../config/project.js';
import { downstreamOf, inputsOfStep } from '../../pipeline/task.js';
import { currentRevision } from '../../release/record.js';
import { pick } from '../../system/data.js';
import { Halt } from '../../system/errors.js';
import { deploys, type RunStep, reaches } from '../../tasks/roles.js';
import type { Performed } from '../perform.js';
import { Run, type RunRequest } from '../run.js';
import { deferring } from './deferred.js';
import { Row } from './row.js';

/** One release in one cluster, as part of a run of several. */
export class Member {
  readonly run: Run;
  readonly project: Project;
  readonly label: string;
  readonly row: Row;
  /** The steps that come before any release changes: up to the last that reads the cluster and writes nothing. */
  readonly planning: RunStep[];
  needs: Member[] = [];
  planned: Promise<void> = Promise.resolve();
  /** Whether it has anything to do but look at its pods. */
  changes = false;
  /** It can be validated only once the releases that it needs are deployed. */
  isDeferred = false;
  /** Its failure stopped the others. */
  isCause = false;
  state: 'waiting' | 'running' | 'ended' = 'waiting';
  passedAt: number | undefined;
  performed: Performed | undefined;
  readonly #stop = new AbortController();
  #stopping: unknown;

  constructor(request: RunRequest) {
    this.project = request.project;
    this.label = labelOf(request.project);
    this.row = new Row(this.label, request.emit);
    const steps = request.steps.map((step) =>
      !step.user && step.task.gives.includes('changes') ? deferring(step, this) : step,
    );
    this.run = new Run({
      ...{ ...request, steps },
      signal: AbortSignal.any([request.signal, this.#stop.signal]),
      emit: (event) => {
        this.row.emit(event);
        if (this.#stopping) this.stop(this.#stopping);
      },
    });
    const last = steps.findLastIndex(({ roles }) => roles.lock && !roles.changes);
    this.planning = steps.some(({ roles }) => roles.lock) ? steps.slice(0, last + 1) : this.run.undoable;
  }

  get rest(): RunStep[] {
    return this.run.undoable.slice(this.planning.length);
  }

  get error(): unknown {
    return this.run.runner.stopped?.error;
  }

  /** By its own fault, or a signal's. */
  get hasFailed(): boolean {
    return this.error !== undefined && !(this.error instanceof Halt) && this.error !== this.#stopping;
  }

  /** An irreversible step is left to end: half of a migration is worse than all of it. */
  stop(reason: unknown): void {
    this.#stopping ??= reason;
    const { steps } = this.run.request;
    if (!steps.some(({ user }) => user?.irreversible && this.row.running.has(user.name)))
      this.#stop.abort(this.#stopping);
  }

  /** Renders and validates again, against the cluster as it is now. */
  async replan(): Promise<void> {
    this.run.clients.forgetLive();
    await this.run.runner.run(downstreamOf('edits', this.planning));
  }

  /** Judged against what is deployed, once it is planned. */
  async hasWork(): Promise<boolean> {
    const { request, clients, locks } = this.run;
    const { changes = [], edits, source } = request.values;
    // Steps that were asked for by name are run.
    if (!request.steps.some(deploys) || this.isDeferred || changes.length > 0) return true;
    if (this.run.joint.moves?.away.length) return true;
    const commits =
      this.project.environment.git && !source?.dirty && request.steps.some((one) => reaches(one, 'git-push'));
    if (commits && edits?.files.length) return true;
    const { record } = await clients.past();
    const last = record.history.findLast(({ status }) => status !== 'undone');
    const { name } = this.project.environment;
    const isProven =
      last === currentRevision(record) && last?.status === 'deployed' && (last.environment ?? name) === name;
    if (isDirect(this.project.environment) && (locks || request.dryRun) && !isProven) {
      const why =
        last?.status === 'pending'
          ? 'was cut off, and is rolled back first'
          : 'was never proven, so all steps run again';
      if (last) this.run.logger('validate').warn(`release ${last.number} ${why}`);
      return true;
    }
    const own = request.steps.filter((step) => step.user && !this.planning.includes(step));
    return (await Promise.all(own.map((step) => this.#isDue(step)))).includes(true);
  }

  /** A Job knows whether it has run. A step that feeds ship's own cannot be left out. */
  async #isDue(step: RunStep): Promise<boolean> {
    const { request, clients } = this.run;
    const feeds = (value: string) => request.steps.some(({ task, user }) => !user && task.needs.includes(value));
    if (!step.user?.job) return step.task.gives.some(feeds);
    const context = clients.read(this.run.logger(step.task.name));
    // What fails here fails again at its turn.
    const planned = await step.task.plan(pick(request.values, inputsOfStep(step)), context).catch(() => undefined);
    return planned?.skip === undefined;
  }

  /** For a release that is unchanged: ship's own steps look at its pods, with no soak. */
  async look(): Promise<void> {
    const { request, runner, session } = this.run;
    const { environment } = this.project;
    const verify = this.needs.some(({ changes }) => changes) ? environment.verify : [];
    request.project = { ...this.project, environment: { ...environment, soakMs: 0, verify } };
    const own = request.steps.slice(this.planning.length).filter(({ user }) => user);
    runner.skip(own, 'the release is unchanged');
    await runner.run(this.rest.filter(({ user }) => !user));
    // What it noted to follow a controller is nothing to undo.
    session.entries.splice(0, Number.POSITIVE_INFINITY, ...session.entries.filter(({ builtIn }) => !builtIn));
  }
}
