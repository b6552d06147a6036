import type { Cluster } from '../../kubernetes/cluster.js';
import { keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import { podTemplateOf } from '../../kubernetes/objects/pods.js';
import { follow } from '../../rollout/follow.js';
import { subjectOf } from '../../rollout/subject.js';
import type { Subject, Verdict } from '../../rollout/verdict.js';
import { type Failure, ShipError } from '../../system/errors.js';
import { short } from '../../system/quantities.js';
import type { Committed } from '../delivery.js';
import type { Progress } from './application.js';
import type { Expected } from './expected.js';
import { type Goal, SyncWaiter } from './sync-waiter.js';
import type { GitOpsTarget } from './target.js';
import { findMismatch, findUnlisted, isApplied, type Marks, readWorkloads } from './workloads.js';

const LAST_LOOK_MS = 1000;

export type Awaited = { goal: Goal; expected: Expected; marks: Marks };
type Synced = { subjects: Subject[]; verdicts: Verdict[] };

/** Waits for the controller to apply the goal, then for the workloads to come up. */
export async function waitForSync(awaited: Awaited, target: GitOpsTarget<Cluster>, undoing = false): Promise<Synced> {
  const { goal, expected } = awaited;
  const waiter = new SyncWaiter(goal, expected, target);
  const early = undoing || expected.unseen ? undefined : new EarlyWatch(awaited, target);
  const enough = async ({ stage }: Progress) => {
    if (stage === 'applying') await early?.update();
    return stage === 'done';
  };
  const done = await waiter.until(enough, target.controller).finally(() => early?.stop());
  return judge(awaited, done, { deadlineMs: Math.max(waiter.remainingMs, LAST_LOOK_MS), undoing }, target);
}

/** The verdict on a release that the controller is `done` with. */
export async function judge(
  { goal, expected, marks }: Awaited,
  done: Progress,
  options: { deadlineMs: number; undoing?: boolean },
  target: GitOpsTarget,
): Promise<Synced> {
  const { app } = target;
  const object = nameOf(app.ref);
  if (done.warning) target.warn(`${object}: ${done.warning}`);
  const notDelivered = (mismatch: Pick<Failure, 'object' | 'message'>) =>
    new ShipError({
      stage: 'revision',
      reason: 'NotDelivered',
      object: mismatch.object,
      message: `${app.controller} has applied ${short(goal.sha)}, but ${mismatch.message}`,
      remedy: `Check that ${object} applies these manifests as they are, without another name, image or value, and that nobody changed the workload by hand.`,
    });
  if (expected.unseen) {
    const lacking = findUnlisted(expected.objects, marks, done);
    if (lacking) throw notDelivered(lacking);
    if (done.unchecked) target.warn(`${object} checks no health, so nothing shows that its pods came up`);
    const health = done.unchecked ? 'unchecked' : 'healthy';
    const summary = `${done.summary}, says ${app.controller}`;
    return { subjects: [], verdicts: [{ object, namespace: app.ref.namespace, health, summary, stages: {} }] };
  }

  const pairs = await readWorkloads(expected, target);
  const mismatch = findMismatch(pairs, marks);
  if (mismatch) throw notDelivered(mismatch);
  // With its template noted, a later release's pods cannot pass for this one's.
  const subjects = [
    ...pairs.flatMap(({ live }) => (live ? [subjectOf(live, true)] : [])),
    ...expected.objects.filter((one) => !podTemplateOf(one)).map(refOf),
  ];
  const verdicts = await follow(target.cluster, subjects, { ...target, ...options });
  const charts = expected.charts.map(
    (chart): Verdict => ({
      object: nameOf(chart),
      namespace: chart.metadata.namespace,
      health: 'healthy',
      summary: 'Ready',
      stages: {},
    }),
  );
  return { subjects, verdicts: [...verdicts, ...charts] };
}

/** A sync with hooks or waves, like a Helm upgrade, waits for its pods for minutes. Their failure is known sooner. */
class EarlyWatch {
  #watching: { keys: string; stop: AbortController } | undefined;
  #error: unknown;

  constructor(
    private readonly awaited: Awaited,
    private readonly target: GitOpsTarget,
  ) {}

  /** Follows the workloads that have arrived so far. Rejects once one has failed. */
  async update(): Promise<void> {
    if (this.#error) throw this.#error;
    const { awaited, target } = this;
    const subjects = (await readWorkloads(awaited.expected, target)).flatMap((pair) =>
      pair.live && isApplied(pair, awaited.marks) ? [subjectOf(pair.live, true)] : [],
    );
    const keys = subjects.map((subject) => `${keyOf(subject)} ${subject.template}`).join();
    if (keys === this.#watching?.keys) return;
    this.stop();
    const stop = new AbortController();
    this.#watching = { keys, stop };
    const signal = AbortSignal.any([target.signal, stop.signal]);
    follow(target.cluster, subjects, { ...target, signal, warn() {} }).catch((error: unknown) => {
      if (!signal.aborted) this.#error = error;
    });
  }

  stop(): void {
    this.#watching?.stop.abort();
  }
}

export function commitToAwait({ commit, edits: { files, tip } }: Committed): AwaitedCommit {
  if (files.length > 0 && commit) return { sha: commit, isOwn: true };
  if (files.length === 0 && tip) return { sha: tip, isOwn: false };
  throw new ShipError({
    reason: 'NotCommitted',
    message: 'the branch does not hold this release, so no controller can apply it',
    remedy: 'Merge its pull request, or run the step commit first.',
  });
}

/** `sha` is the commit that was waited for. `isOwn`: this run made it, and so reverts it. */
export type AwaitedCommit = { sha: string; isOwn: boolean };
