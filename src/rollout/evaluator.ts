import { wasScaledByAutoscaler } from '../kubernetes/apply/ownership.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { holds, isStopping } from '../kubernetes/objects/status.js';
import { valueAt } from '../system/data.js';
import {
  type Assessment,
  type Kind,
  type RolloutView,
  type Settings,
  unchecked,
  waiting,
  withProblem,
} from './assessment.js';
import { type Followed, isCustom, makesPods } from './kinds/index.js';
import type { Live, View } from './live.js';
import type { Stage } from './verdict.js';

/** Two of the kubelet's retries. */
export const GRACE_MS = 30_000;
/** The kubelet looks at its containers once a second, so one that crashes at once can be ready for that long. */
const UNPROBED_MS = 1200;

/** One subject, and what has been seen of it so far. */
export type Tracked = Followed & {
  live: View;
  assessment: Assessment;
  /** Its last assessment as up, unless it has had a real problem since. */
  proof?: Assessment;
  stages: Partial<Record<Stage, number>>;
  /** Until when it has to stay up, where no probe vouches for it. */
  heldUntil?: number;
  /** Whether it has wanted pods, and whether one of this revision has been ready. */
  wantedPods?: boolean;
  served?: boolean;
  grace?: { object?: string; from: number };
};

export type Evaluation = {
  /** The subjects that fail the release. */
  failed: Tracked[];
  /** Those that are not up. */
  open: Tracked[];
  /** Those that were assessed anew. */
  changed: Tracked[];
  /** When to rule again even if nothing happens. */
  wakeAt: number;
};

/** Rules on a whole release from live objects and a time. Assesses only subjects whose evidence has changed. */
export class Evaluator {
  readonly tracked: Tracked[];
  private readonly outdated = new Set<Tracked>();
  private readonly open = new Set<Tracked>();
  private readonly release: RolloutView['release'];

  constructor(
    subjects: Followed[],
    live: Live,
    private readonly settings: Settings,
  ) {
    this.release = {
      workloads: new Set(subjects.filter(({ kind }) => makesPods(kind)).map(({ subject }) => subject.namespace)),
      custom: subjects.some(({ subject }) => isCustom(subject)),
    };
    this.tracked = subjects.map((followed) => {
      const view = live.view(() => this.outdated.add(entry));
      const entry: Tracked = { ...followed, live: view, assessment: waiting('revision', ''), stages: {} };
      this.outdated.add(entry);
      return entry;
    });
  }

  rule(now: number): Evaluation {
    for (const entry of this.open) if ((entry.assessment.recheckAt ?? Infinity) <= now) this.outdated.add(entry);
    const changed = [...this.outdated];
    this.outdated.clear();
    for (const entry of changed) this.reassess(entry, now);

    const open = [...this.open];
    const graceEnds = this.timeGrace(open, now);
    const failed = [
      ...open.filter(({ assessment }) => assessment.problem?.gracePeriod === 'none'),
      ...this.crashing(open),
      ...open.filter(({ grace }) => grace && now >= grace.from + GRACE_MS),
    ];
    const wakeAt = open.reduce((at, { assessment }) => Math.min(at, assessment.recheckAt ?? Infinity), graceEnds);
    return { failed, open, changed, wakeAt };
  }

  viewOf({ subject, live }: Tracked, now: number): RolloutView {
    return { ...this.settings, release: this.release, subject, live, now };
  }

  private reassess(entry: Tracked, now: number): void {
    const assessment = this.held(entry, unlessUnserved(entry, assess(entry.kind, this.viewOf(entry, now))), now);
    entry.assessment = assessment;
    for (const stage of assessment.reached) entry.stages[stage] ??= Math.round(now - this.settings.since);
    if (!assessment.waitingAt) entry.proof = assessment;
    else if (entry.proof && disproves(assessment, entry.proof)) entry.proof = undefined;
    if (entry.proof) {
      this.open.delete(entry);
      entry.grace = undefined;
    } else this.open.add(entry);
  }

  private held(entry: Tracked, assessment: Assessment, now: number): Assessment {
    const holds = assessment.unprobed && !entry.proof && !this.settings.glance;
    entry.heldUntil = holds ? (entry.heldUntil ?? now + UNPROBED_MS) : undefined;
    if (entry.heldUntil === undefined || now >= entry.heldUntil) return assessment;
    return { ...assessment, waitingAt: 'ready', recheckAt: entry.heldUntil };
  }

  /** Grace runs only while nothing else in the release is still at work that may supply what is missing. */
  private timeGrace(open: Tracked[], now: number): number {
    const busy = open.some(({ assessment: { problem } }) => !problem || problem.routine);
    let soonest = Infinity;
    for (const entry of open) {
      const { gracePeriod, object } = entry.assessment.problem ?? {};
      if (gracePeriod !== 'grace' || busy) entry.grace = undefined;
      else if (!entry.grace || entry.grace.object !== object) entry.grace = { object, from: now };
      soonest = Math.min(soonest, (entry.grace?.from ?? Infinity) + GRACE_MS);
    }
    return soonest;
  }

  /** A crash counts once everything that it could have been waiting for was up, or is crashing too. */
  private crashing(open: Tracked[]): Tracked[] {
    const crashed = open.filter(({ assessment }) => assessment.problem?.gracePeriod === 'crash');
    if (crashed.length === 0 || open.some(isStarting)) return [];
    // Pods that an undo returns to may have been crashing on the failed release's configuration.
    const start = this.settings.undoing ? this.settings.since : -1;
    const calm = this.tracked.reduce((latest, { proof }) => Math.max(latest, proof?.upAt ?? -1), start);
    return crashed.every(({ assessment }) => (assessment.problem?.ranAt ?? 0) > calm) ? crashed : [];
  }
}

/** A workload that others may be waiting for. A custom resource counts, as an operator may run a database for it. */
function isStarting({ kind, subject, assessment }: Tracked): boolean {
  const isWorkload = makesPods(kind) || (isCustom(subject) && kind.awaited !== undefined);
  return isWorkload && assessment.problem?.gracePeriod !== 'crash';
}

/** No pods are wanted now, which proves nothing where the release asked for some and none has been ready. */
function unlessUnserved(entry: Tracked, assessment: Assessment): Assessment {
  const { pods } = assessment;
  if (!pods) return assessment;
  entry.wantedPods ||= pods.wanted > 0;
  entry.served ||= pods.running.some((pod) => holds(pod, 'Ready'));
  const object = entry.live.get(entry.subject);
  const isEmptied = valueAt(object, ['spec', 'replicas']) === 0 && (entry.wantedPods || entry.subject.replicas);
  if (!isEmptied || entry.served) return assessment;
  if (wasScaledByAutoscaler(object))
    return unchecked('scaled to zero', 'an autoscaler scaled it to zero before a new pod was ready, so it is unproven');
  return withProblem({
    stage: 'ready',
    reason: 'ScaledToZero',
    message: 'someone scaled it to zero before any of its new pods was ready',
    remedy: 'Deploy again once it should run, or put replicas: 0 in its manifest.',
    gracePeriod: 'none',
  });
}

/** Scaling and evictions do not: they go on all the time, and a large release would never be whole at once. */
function disproves({ problem, pods }: Assessment, proof: Assessment): boolean {
  if (problem && (!pods || problem.gracePeriod !== 'deadline' || problem.ranAt !== undefined)) return true;
  const unready = new Set(pods?.running.filter((pod) => !holds(pod, 'Ready')).map((pod) => pod.metadata.uid));
  return Boolean(proof.pods?.running.some((pod) => holds(pod, 'Ready') && unready.has(pod.metadata.uid)));
}

function assess(kind: Kind, view: RolloutView): Assessment {
  const { subject, live } = view;
  if (!live.sees(subject, subject.namespace)) return unchecked('not allowed to watch it');
  const object = live.get(subject);
  if (object && (object.metadata.generation ?? 0) < (subject.generation ?? 0) && !isStopping(object))
    return waiting('revision', 'waiting for the cluster to show the change');
  // A finished Job is deleted in the foreground, and keeps its result meanwhile.
  if (object && (!isStopping(object) || kind.assessMissing)) return kind.assess(object, view);
  return (
    kind.assessMissing?.(view) ??
    withProblem({
      stage: 'admitted',
      reason: 'Deleted',
      message: `${nameOf(subject)} ${object ? 'is being deleted' : 'is no longer in the cluster'}`,
      remedy: 'Find what deleted it, then deploy again.',
      gracePeriod: 'none',
    })
  );
}
