import { nameOf } from '../objects/object.js';
import { type Assessment, type Kind, type Scene, type Settings, troubled, unchecked, waiting } from './assessment.js';
import { type Followed, isCustom, makesPods } from './kinds/index.js';
import type { Live, View } from './live.js';
import { holds, isStopping } from './shapes.js';
import type { Stage } from './verdict.js';

/** Two of the kubelet's retries. */
export const GRACE_MS = 30_000;
/** The kubelet looks at its containers once a second, so one that crashes at once can be ready for that long. */
const UNPROBED_MS = 1200;

/** One subject, and what has been seen of it so far. */
export type Case = Followed & {
  live: View;
  assessment: Assessment;
  /** Its last assessment as up, unless it has been in real trouble since. */
  proof?: Assessment;
  stages: Partial<Record<Stage, number>>;
  /** Until when it has to stay up, where no probe vouches for it. */
  heldUntil?: number;
  grace?: { object?: string; from: number };
};

export type Ruling = {
  /** The subjects that fail the release. */
  failed: Case[];
  /** Those that are not up. */
  open: Case[];
  /** Those that were assessed anew. */
  changed: Case[];
  /** When to rule again even if nothing happens. */
  wakeAt: number;
};

/** Rules on a whole release from live objects and a time. Assesses only subjects whose evidence has changed. */
export class Judge {
  readonly cases: Case[];
  private readonly outdated = new Set<Case>();
  private readonly open = new Set<Case>();
  private readonly release: Scene['release'];

  constructor(
    subjects: Followed[],
    live: Live,
    private readonly settings: Settings,
  ) {
    this.release = {
      workloads: new Set(subjects.filter(({ kind }) => makesPods(kind)).map(({ subject }) => subject.namespace)),
      custom: subjects.some(({ subject }) => isCustom(subject)),
    };
    this.cases = subjects.map((followed) => {
      const view = live.view(() => this.outdated.add(entry));
      const entry: Case = { ...followed, live: view, assessment: waiting('revision', ''), stages: {} };
      this.outdated.add(entry);
      return entry;
    });
  }

  rule(now: number): Ruling {
    for (const entry of this.open) if ((entry.assessment.recheckAt ?? Infinity) <= now) this.outdated.add(entry);
    const changed = [...this.outdated];
    this.outdated.clear();
    for (const entry of changed) this.reassess(entry, now);

    const open = [...this.open];
    const graceEnds = this.timeGrace(open, now);
    const failed = [
      ...open.filter(({ assessment }) => assessment.trouble?.patience === 'none'),
      ...this.crashing(open),
      ...open.filter(({ grace }) => grace && now >= grace.from + GRACE_MS),
    ];
    const wakeAt = open.reduce((at, { assessment }) => Math.min(at, assessment.recheckAt ?? Infinity), graceEnds);
    return { failed, open, changed, wakeAt };
  }

  sceneOf({ subject, live }: Case, now: number): Scene {
    return { ...this.settings, release: this.release, subject, live, now };
  }

  private reassess(entry: Case, now: number): void {
    const assessment = this.held(entry, assess(entry.kind, this.sceneOf(entry, now)), now);
    entry.assessment = assessment;
    for (const stage of assessment.reached) entry.stages[stage] ??= Math.round(now - this.settings.since);
    if (!assessment.waitingAt) entry.proof = assessment;
    else if (entry.proof && disproves(assessment, entry.proof)) entry.proof = undefined;
    if (entry.proof) {
      this.open.delete(entry);
      entry.grace = undefined;
    } else this.open.add(entry);
  }

  private held(entry: Case, assessment: Assessment, now: number): Assessment {
    const holds = assessment.unprobed && !entry.proof && !this.settings.glance;
    entry.heldUntil = holds ? (entry.heldUntil ?? now + UNPROBED_MS) : undefined;
    if (entry.heldUntil === undefined || now >= entry.heldUntil) return assessment;
    return { ...assessment, waitingAt: 'ready', recheckAt: entry.heldUntil };
  }

  /** Grace runs only while nothing else in the release is still at work that may supply what is missing. */
  private timeGrace(open: Case[], now: number): number {
    const busy = open.some(({ assessment: { trouble } }) => !trouble || trouble.routine);
    let soonest = Infinity;
    for (const entry of open) {
      const { patience, object } = entry.assessment.trouble ?? {};
      if (patience !== 'grace' || busy) entry.grace = undefined;
      else if (!entry.grace || entry.grace.object !== object) entry.grace = { object, from: now };
      soonest = Math.min(soonest, (entry.grace?.from ?? Infinity) + GRACE_MS);
    }
    return soonest;
  }

  /** A crash counts once everything that it could have been waiting for was up, or is crashing too. */
  private crashing(open: Case[]): Case[] {
    const crashed = open.filter(({ assessment }) => assessment.trouble?.patience === 'crash');
    if (crashed.length === 0 || open.some(isStarting)) return [];
    // Pods that an undo returns to may have been crashing on the failed release's configuration.
    const start = this.settings.undoing ? this.settings.since : -1;
    const calm = this.cases.reduce((latest, { proof }) => Math.max(latest, proof?.upAt ?? -1), start);
    return crashed.every(({ assessment }) => (assessment.trouble?.ranAt ?? 0) > calm) ? crashed : [];
  }
}

/** A workload that others may be waiting for. A custom resource counts, as an operator may run a database for it. */
function isStarting({ kind, subject, assessment }: Case): boolean {
  const isWorkload = makesPods(kind) || (isCustom(subject) && kind.awaited !== undefined);
  return isWorkload && assessment.trouble?.patience !== 'crash';
}

/** Scaling and evictions do not: they go on all the time, and a large release would never be whole at once. */
function disproves({ trouble, pods }: Assessment, proof: Assessment): boolean {
  if (trouble && (!pods || trouble.patience !== 'deadline' || trouble.ranAt !== undefined)) return true;
  const unready = new Set(pods?.running.filter((pod) => !holds(pod, 'Ready')).map((pod) => pod.metadata.uid));
  return Boolean(proof.pods?.running.some((pod) => holds(pod, 'Ready') && unready.has(pod.metadata.uid)));
}

function assess(kind: Kind, scene: Scene): Assessment {
  const { subject, live } = scene;
  if (!live.sees(subject, subject.namespace)) return unchecked('not allowed to watch it');
  const object = live.get(subject);
  if (object && (object.metadata.generation ?? 0) < (subject.generation ?? 0) && !isStopping(object))
    return waiting('revision', 'waiting for the cluster to show the change');
  // A finished Job is deleted in the foreground, and keeps its result meanwhile.
  if (object && (!isStopping(object) || kind.assessMissing)) return kind.assess(object, scene);
  return (
    kind.assessMissing?.(scene) ??
    troubled({
      stage: 'admitted',
      reason: 'Deleted',
      message: `${nameOf(subject)} ${object ? 'is being deleted' : 'is no longer in the cluster'}`,
      remedy: 'Find what deleted it, then deploy again.',
      patience: 'none',
    })
  );
}
