import type { ClusterReader } from '../kubernetes/cluster.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { count, formatDuration } from '../system/quantities.js';
import type { Problem } from './assessment.js';
import type { Tracked } from './evaluator.js';
import { Evaluator } from './evaluator.js';
import { errorOf, problemOf } from './failure.js';
import type { FollowOptions } from './follow.js';
import { followed } from './kinds/index.js';
import { onChange } from './progress.js';
import { SoakTracker } from './soak-tracker.js';
import { SERVICES, SLICES } from './sources.js';
import type { Subject, Verdict } from './verdict.js';
import { feedsOf, watchUntil } from './watch.js';

/** Resolves when the pods of `verdicts` have each been ready for `soakMs`. Rejects when one restarts or turns unready. */
export async function soak(
  cluster: ClusterReader,
  subjects: Subject[],
  verdicts: Verdict[],
  options: FollowOptions & { soakMs: number },
): Promise<void> {
  const { soakMs, restarts, health, undoing } = options;
  const proven = new Map(verdicts.map((verdict) => [`${verdict.namespace} ${verdict.object}`, verdict.restarts]));
  const podsOf = (subject: Subject) => proven.get(`${subject.namespace} ${nameOf(subject)}`) ?? {};
  const watched = followed(subjects, health).filter(({ subject }) => Object.keys(podsOf(subject)).length > 0);
  if (soakMs === 0 || watched.length === 0) return;

  const feeds = feedsOf(watched).filter(({ kind }) => kind !== SERVICES.kind && kind !== SLICES.kind);
  // The deadline is for pods that replace evicted ones. The rollout has already warned of what cannot be watched.
  const limit = { deadlineMs: soakMs + options.deadlineMs, signal: options.signal, warn() {} };
  const progress = onChange(options.progress);
  const problem = await watchUntil<Problem | undefined>(cluster, feeds, limit, (live, since) => {
    const evaluator = new Evaluator(watched, live, { since, restarts, health, undoing });
    const trackers = new Map(evaluator.tracked.map((entry) => [entry, new SoakTracker(podsOf(entry.subject), soakMs)]));
    const ends = new Map<Tracked, number>();
    const soaks = (entry: Tracked, now: number) => (ends.get(entry) ?? Infinity) > now;
    return (now) => {
      const { failed, changed, wakeAt } = evaluator.rule(now);
      for (const entry of changed) {
        const { pods } = entry.assessment;
        const review = pods && trackers.get(entry)?.review(pods, evaluator.viewOf(entry, now));
        if (typeof review === 'object') return { result: review };
        // A bare pod that has completed has no running pods, and nothing left to prove.
        const end = review ?? (entry.assessment.waitingAt ? Infinity : 0);
        if (soaks(entry, now)) ends.set(entry, end);
      }
      const soaking = evaluator.tracked.filter((entry) => soaks(entry, now));
      if (failed.length > 0 || soaking.length === 0) return { result: problemOf(failed) };
      if (now >= since + limit.deadlineMs) return { result: problemOf(soaking, limit.deadlineMs) };
      progress(`soaking ${count(watched.length, 'workload')} for ${formatDuration(soakMs)}`);
      const last = soaking.reduce((latest, entry) => Math.max(latest, ends.get(entry) ?? Infinity), 0);
      return { wakeAt: Math.min(wakeAt, last, since + limit.deadlineMs) };
    };
  });
  if (problem) throw await errorOf(cluster, problem, options);
}
