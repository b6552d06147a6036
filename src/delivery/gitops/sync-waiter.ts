import { hasStatus } from '../../kubernetes/cluster.js';
import { nameOf, refOf } from '../../kubernetes/objects/object.js';
import { pause } from '../../system/abort.js';
import { ShipError } from '../../system/errors.js';
import { memoize } from '../../system/once.js';
import { formatDuration, short } from '../../system/quantities.js';
import type { Controller, Progress, Question, Request } from './application.js';
import type { Expected } from './expected.js';
import type { GitOpsTarget } from './target.js';

const PAUSE_MS = { first: 100, longest: 1000 };
const REPEAT_MS = { first: 1000, longest: 30_000 };
const DOUBT_MS = 15_000;
const LONGEST_QUEUE_MS = 15 * 60_000;

/** The commit to wait for, and in an undo, the one that it takes back. */
export type Goal = { sha: string; reverted?: string };

/** One wait for a controller, under the environment's deadline. */
export class SyncWaiter {
  readonly #asked = new Set<string>();
  readonly #denied = new Set<string>();
  readonly #repeats = new Map<string, { at: number; pauseMs: number }>();
  readonly #holding = memoize((sha: string): Question['reached'] => {
    const holds = memoize((revision: string) => this.#descends(revision, sha));
    return async (...revisions) => {
      // An application with several sources also lists versions of charts.
      const commits = revisions.filter((one): one is string => /^[0-9a-f]{12,64}$/.test(one ?? ''));
      if (commits.some((commit) => sha.startsWith(commit))) return true;
      for (const commit of commits) if (await holds(commit)) return true;
      return false;
    };
  });
  #endsAt: number;
  #queuedMs = 0;

  constructor(
    private readonly goal: Goal,
    private readonly expected: Expected,
    private readonly target: GitOpsTarget,
  ) {
    this.#endsAt = performance.now() + target.deadlineMs;
  }

  get remainingMs(): number {
    return this.#endsAt - performance.now();
  }

  /** With `passive`, no request follows. */
  async look(passive = true): Promise<Progress> {
    const { goal, expected, target } = this;
    const { app, controller } = target;
    const question: Question = {
      reached: this.#holding(goal.sha),
      reachedReverted: goal.reverted ? this.#holding(goal.reverted) : undefined,
      asked: this.#asked,
      denied: this.#denied,
      unseen: expected.unseen !== undefined,
      own: expected.objects.map(nameOf),
      passive,
      charts: expected.charts.map(refOf),
    };
    return app.look(question, controller, target);
  }

  /** Urges the controller on until it is `enough`, which may also throw. Rejects with the controller's own errors. */
  async until(enough: (progress: Progress) => boolean | Promise<boolean>, controller: Controller): Promise<Progress> {
    const { goal, target } = this;
    const { app } = target;
    let shown = '';
    let soundAt = performance.now();
    for (let pauseMs = PAUSE_MS.first; ; pauseMs = Math.min(pauseMs * 1.2, PAUSE_MS.longest)) {
      const began = performance.now();
      const progress = await this.look(false);
      if (!progress.failure) soundAt = began;
      else if (!progress.doubtful || began - soundAt > DOUBT_MS || this.remainingMs <= 0)
        throw new ShipError(progress.failure);
      if (await enough(progress)) return progress;
      if (this.remainingMs <= 0) throw this.#overdue(progress);
      if (progress.request) await this.#send(progress.request, controller);
      const behind = progress.queued ? ', behind the health check of an earlier revision or application' : '';
      const text = `waiting for ${app.controller} to apply ${short(goal.sha)}${behind}: ${progress.summary}`;
      if (text !== shown) target.progress(text);
      shown = text;
      await pause(pauseMs, target.signal);
      // Time in the controller's queue says nothing of this commit.
      if (progress.queued && this.#queuedMs < LONGEST_QUEUE_MS) {
        const spent = performance.now() - began;
        this.#queuedMs += spent;
        this.#endsAt += spent;
      }
    }
  }

  async #send({ name, ref, patch, repeated }: Request, controller: Controller): Promise<void> {
    const last = this.#repeats.get(name);
    if (this.#denied.has(name) || (last && (!repeated || performance.now() < last.at + last.pauseMs))) return;
    try {
      await controller.patch(ref, patch, this.target);
      this.#asked.add(name);
      const pauseMs = last ? Math.min(last.pauseMs * 2, REPEAT_MS.longest) : REPEAT_MS.first;
      this.#repeats.set(name, { at: performance.now(), pauseMs });
    } catch (error) {
      // The controller has moved since, so the next look decides anew.
      if (hasStatus(error, 409)) return;
      if (!hasStatus(error, 403, 404)) throw error;
      this.#denied.add(name);
      this.target.warn(`${this.target.app.controller} is left to its own pace, with no ${name}: ${error.message}`);
    }
  }

  async #descends(revision: string, sha: string): Promise<boolean> {
    const { branch } = this.target;
    if (revision.length < sha.length) {
      // An abbreviation cannot be fetched, but comes with the branch.
      const tip = await branch.tip(this.target);
      if (!tip || !(await branch.contains(tip, sha, this.target))) return false;
    }
    return branch.contains(revision, sha, this.target);
  }

  #overdue({ stage, summary }: Progress): ShipError {
    const { goal, target } = this;
    const { app } = target;
    const within = formatDuration(target.deadlineMs);
    return new ShipError({
      stage: stage === 'behind' ? 'admitted' : 'ready',
      reason: stage === 'behind' ? 'NotSynced' : 'DeadlineExceeded',
      object: nameOf(app.ref),
      message: `${app.controller} was not through with ${short(goal.sha)} within ${within}: ${summary}`,
      remedy: `If it is only slow, raise the deadline. Otherwise check that ${app.controller} runs, and that ${nameOf(app.ref)} follows this repository and branch.`,
    });
  }
}
