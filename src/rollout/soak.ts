import type { ClusterReader } from '../cluster/cluster.js';
import { nameOf } from '../objects/object.js';
import { count, formatDuration } from '../text/quantities.js';
import type { Trouble } from './assessment.js';
import { errorOf, troubleOf } from './failure.js';
import type { FollowOptions } from './follow.js';
import { type Case, Judge } from './judge.js';
import { followed } from './kinds/index.js';
import { Probation } from './probation.js';
import { onChange } from './progress.js';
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
  const trouble = await watchUntil<Trouble | undefined>(cluster, feeds, limit, (live, since) => {
    const judge = new Judge(watched, live, { since, restarts, health, undoing });
    const probations = new Map(judge.cases.map((entry) => [entry, new Probation(podsOf(entry.subject), soakMs)]));
    const ends = new Map<Case, number>();
    const soaks = (entry: Case, now: number) => (ends.get(entry) ?? Infinity) > now;
    return (now) => {
      const { failed, changed, wakeAt } = judge.rule(now);
      for (const entry of changed) {
        const { pods } = entry.assessment;
        const review = pods && probations.get(entry)?.review(pods, judge.sceneOf(entry, now));
        if (typeof review === 'object') return { result: review };
        // A bare pod that has completed has no running pods, and nothing left to prove.
        const end = review ?? (entry.assessment.waitingAt ? Infinity : 0);
        if (soaks(entry, now)) ends.set(entry, end);
      }
      const soaking = judge.cases.filter((entry) => soaks(entry, now));
      if (failed.length > 0 || soaking.length === 0) return { result: troubleOf(failed) };
      if (now >= since + limit.deadlineMs) return { result: troubleOf(soaking, limit.deadlineMs) };
      progress(`soaking ${count(watched.length, 'workload')} for ${formatDuration(soakMs)}`);
      const last = soaking.reduce((latest, entry) => Math.max(latest, ends.get(entry) ?? Infinity), 0);
      return { wakeAt: Math.min(wakeAt, last, since + limit.deadlineMs) };
    };
  });
  if (trouble) throw await errorOf(cluster, trouble, options);
}
