import { randomBytes } from 'node:crypto';
import { relative } from 'node:path';
import pLimit from 'p-limit';
import { FRESH_MS } from '../../delivery/present.js';
import { loggerOf } from '../../pipeline/events.js';
import { Superseded } from '../../release/order.js';
import { type Halt, ShipError } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';
import { combine } from '../combine.js';
import { finalize } from '../finalize.js';
import { recoverAnyway } from '../locks.js';
import { inOrder, needsAmong } from '../order.js';
import { attempt, type Control, type Performed, perform, resultOf } from '../perform.js';
import { OTHER_FAILED } from '../result.js';
import { Run, type RunRequest } from '../run.js';
import { commitTogether, dropSharedEdits } from './commit.js';
import { concludeAll, isUp } from './conclude-all.js';
import { finalizeAll } from './finalize-all.js';
import { Member } from './member.js';
import { type Planning, planAll } from './plan.js';

const CHANGED_AT_ONCE = 32;
const LOOKS_AT_ONCE = 32;

/** Runs the releases as one change. Resolves to how each ended, in the order of `requests`. */
export async function performAll(
  requests: RunRequest[],
  control: Control,
  choose?: Planning['choose'],
): Promise<Performed[]> {
  const [only] = requests;
  if (only && requests.length === 1) return [await perform(new Run(only), control)];
  const members = requests.map((request) => new Member(request));
  try {
    await new JointRun(members, control).perform(choose);
    return members.map(({ performed }) => performed as Performed);
  } finally {
    await Promise.all(members.map(({ run }) => run.close()));
  }
}

class JointRun {
  /** Those that take part. */
  #members: Member[];
  /** Why no further release starts. */
  #stopped: ShipError | Halt | undefined;
  readonly #logger: Logger;
  readonly #isUndo: boolean;
  /** Each release is final as soon as it has passed. */
  readonly #keepsPassed: boolean;

  constructor(
    private readonly all: Member[],
    private readonly control: Control,
  ) {
    this.#members = all;
    this.#logger = loggerOf('', control.emit, control.signal);
    this.#isUndo = all.some(({ run }) => run.request.intent.action === 'rollback');
    this.#keepsPassed = !this.#isUndo && all.every(({ project }) => project.environment.onFailure === 'stop');
    const needs = needsAmong(all);
    for (const member of all) member.needs = needs(member);
    commitTogether(all);
  }

  async perform(choose: Planning['choose']): Promise<void> {
    const { all, control } = this;
    const { entry, environment } = (all[0] as Member).project;
    const title = `${entry?.project.name} to ${environment.name}${control.dryRun ? ' (dry run)' : ''}`;
    control.emit({ type: 'steps', title, names: all.map(({ label }) => label) });

    try {
      this.#members = await planAll(all, { logger: this.#logger, choose, onStop: (one) => this.#onStop(one) });
    } catch (error) {
      const up = await Promise.all(all.map(({ run }) => control.signal.aborted || isUp(run)));
      const culprit =
        all.find(({ run }, index) => run.session.unfinished || !up[index]) ??
        all.find(({ run }) => run.runner.finished.size > 0);
      if (!culprit) throw error;
      culprit.run.runner.stop('', error);
      this.#onStop(culprit);
    }
    if (this.#stopped instanceof ShipError)
      await recoverAnyway(
        all.map(({ run }) => run),
        this.#logger,
      );
    if (!this.#stopped) await this.#deploy();
    if (!this.#stopped && !control.dryRun) await this.#proveAgain();
    if (!(this.#stopped instanceof ShipError) && !control.dryRun) {
      const failed = await finalizeAll(this.#changing);
      if (failed) this.#onStop(failed);
      else control.onFinal?.(combine(all.map(partSoFar)).result);
    }
    for (const member of all.filter((one) => !this.#members.includes(one)))
      member.performed = { result: { ...resultOf(member.run), outcome: 'unchanged' } };
    await concludeAll(all, { stopped: this.#stopped, mayUndo: control.undo, isUndo: this.#isUndo });
  }

  get #changing(): Member[] {
    return this.#members.filter(({ changes }) => changes);
  }

  #onStop(member: Member): void {
    const { error, label, state, changes } = member;
    const isUnderWay = this.#members.some((one) => one.state !== 'waiting');
    if (this.control.dryRun || this.#stopped) return;
    if (error instanceof Superseded) this.#stopped = new Superseded(`${label}: ${error.message}`);
    if (!member.hasFailed) return;
    // A release that was broken before, and has nothing to do with the change, is no reason to undo it.
    const waveOf = ({ project }: Member) => project.entry?.wave ?? 0;
    const isTied = (other: Member) =>
      other.needs.includes(member) || member.needs.includes(other) || waveOf(other) > waveOf(member);
    if (state === 'ended' && !changes && !this.control.signal.aborted && !this.#changing.some(isTied)) return;
    member.isCause = true;
    this.#stopped = new ShipError({ reason: OTHER_FAILED, message: `${label} failed` });
    if (!this.#keepsPassed || !isUnderWay)
      for (const other of this.#members) if (other !== member) other.stop(this.#stopped);
  }

  async #deploy(): Promise<void> {
    const direct = this.#changing.filter(({ run }) => run.session.locked);
    const id = randomBytes(8).toString('hex');
    for (const { run, project } of direct.length > 1 ? direct : [])
      run.joint.change = { id, project: relative(project.dir, project.entry?.project.file ?? project.file) };
    const [changeLimit, lookLimit] = [pLimit(CHANGED_AT_ONCE), pLimit(LOOKS_AT_ONCE)];

    const turn = async (member: Member) => {
      const { run, changes } = member;
      if (this.#stopped || member.error) return;
      const isLate = this.#changing.some(({ passedAt }) => passedAt);
      if (!this.control.dryRun) member.state = 'running';
      // Those before it have changed the cluster and the branch since it was planned.
      if (changes && (isLate || member.isDeferred) && !this.control.dryRun) {
        await member.replan();
        dropSharedEdits(member, this.#members);
      }
      await (changes ? run.runner.run(member.rest) : member.look());
      member.state = 'ended';
      if (!member.error) member.passedAt = Date.now();
      if (!member.error && !this.control.dryRun && (this.#keepsPassed || !changes))
        await attempt(run, () => finalize(run));
      if (member.error) this.#onStop(member);
      member.row.wait(member.error ? '' : changes ? 'passed' : 'unchanged');
    };
    await inOrder(this.#members, (one) => (one.changes ? changeLimit : lookLimit)(() => turn(one)), {
      reverse: this.#isUndo,
    });
  }

  /** A release that passed early may have been brought down by a later one. */
  async #proveAgain(): Promise<void> {
    const early = this.#changing.filter(
      ({ run, passedAt }) => !run.session.final && passedAt && Date.now() - passedAt > FRESH_MS,
    );
    const prove = async (member: Member) => {
      await member.run.runner.run(member.rest.filter((step) => !step.user && step.task.gives.includes('verdicts')));
      if (member.error) this.#onStop(member);
    };
    await Promise.all(early.map(prove));
  }
}

const partSoFar = ({ project, run, performed }: Member) => ({ project, result: performed?.result ?? resultOf(run) });
