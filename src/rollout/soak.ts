import type { ClusterReader, Outage } from '../kubernetes/cluster.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { holds } from '../kubernetes/objects/status.js';
import { valueAt } from '../system/data.js';
import { count, formatDuration } from '../system/quantities.js';
import type { Problem } from './assessment.js';
import { Evaluator, type Tracked } from './evaluator.js';
import { errorOf, problemOf } from './failure.js';
import type { FollowOptions } from './follow.js';
import { followed } from './kinds/index.js';
import { onChange } from './progress.js';
import { scaledToZero } from './scaled-to-zero.js';
import { SoakTracker } from './soak-tracker.js';
import { SERVICES, SLICES } from './sources.js';
import type { Subject, Verdict } from './verdict.js';
import { feedsOf, watchUntil } from './watch.js';

/** `rolloutStart` is when ship began to follow the release, on the cluster's clock. */
export type SoakOptions = FollowOptions & { soakMs: number; rolloutStart?: number };

/** `pods` holds the uids of the release's pods, and is kept up to date. */
export type Checks = (pods: ReadonlySet<string>, signal: AbortSignal) => Promise<void>;

const RECENT_MS = 60_000;

/**
 * Resolves when the pods of `verdicts` have each been ready for `soakMs`, and `checks` have then passed. Rejects when
 * one restarts or turns unready before the last check has ended, or someone scales its workload to zero. Where a
 * controller does that, it warns, and resolves to the names of those workloads.
 */
export async function soak(
  cluster: ClusterReader,
  subjects: Subject[],
  verdicts: Verdict[],
  options: SoakOptions,
  checks?: Checks,
): Promise<string[]> {
  const { soakMs, signal } = options;
  const proven = new Map(verdicts.map((verdict) => [`${verdict.namespace} ${verdict.object}`, verdict.restarts]));
  const podsOf = (subject: Subject) => proven.get(`${subject.namespace} ${nameOf(subject)}`) ?? {};
  // Their pods have served, so scaling them away is judged here, and not as in a rollout.
  const served = subjects.map(({ replicas: _replicas, ...subject }) => subject);
  const watched = followed(served, options.health).filter(({ subject }) => Object.keys(podsOf(subject)).length > 0);
  const pods = new Set(verdicts.flatMap(({ restarts = {} }) => Object.keys(restarts)));
  if (watched.length === 0) {
    await checks?.(pods, signal);
    return [];
  }
  const emptied = new Map<string, Promise<void>>();
  let scaledAway: Problem | undefined;

  const feeds = feedsOf(watched).filter(({ kind }) => kind !== SERVICES.kind && kind !== SLICES.kind);
  // The deadline is for pods that replace evicted ones. The rollout has already warned of what cannot be watched.
  const limit = { deadlineMs: soakMs + options.deadlineMs, signal, warn() {} };
  const progress = onChange(options.progress);
  const stop = new AbortController();
  let checking: Promise<void> | undefined;
  let checked: { error?: unknown } | undefined = checks ? undefined : {};

  const watching = watchUntil<Problem | undefined>(cluster, feeds, limit, (live, since, wake) => {
    const evaluator = new Evaluator(watched, live, { ...options, since });
    const newSince = (options.rolloutStart ?? since) - Math.max(RECENT_MS, soakMs);
    const trackers = new Map(
      evaluator.tracked.map((entry) => [entry, new SoakTracker(podsOf(entry.subject), soakMs, newSince)]),
    );
    const reviews = new Map<Tracked, Problem | number>();
    let waitingSince = since;
    return (now) => {
      const outages = cluster.outages();
      const endOf = (entry: Tracked) => prolonged(Number(reviews.get(entry) ?? Infinity) - soakMs, soakMs, outages);
      const { failed, changed, wakeAt } = evaluator.rule(now);
      for (const entry of changed) {
        const object = entry.live.get(entry.subject);
        if (object && valueAt(object, ['spec', 'replicas']) === 0 && !emptied.has(nameOf(object))) {
          const judging = scaledToZero(cluster, object, signal).then((found) => {
            scaledAway ??= found;
            wake();
          });
          emptied.set(nameOf(object), judging);
        }
        const { pods: own, waitingAt } = entry.assessment;
        const ready = own?.running.filter((pod) => holds(pod, 'Ready')) ?? [];
        for (const { metadata } of ready) pods.add(metadata.uid ?? '');
        // A bare pod that has completed has no running pods, and nothing left to prove.
        const review =
          (own && trackers.get(entry)?.review(own, evaluator.viewOf(entry, now))) ?? (waitingAt ? Infinity : 0);
        // Evictions go on all the time, so a workload that has passed is not soaked again while it has a pod up.
        if (typeof review === 'object' || ready.length === 0 || !(endOf(entry) <= now)) reviews.set(entry, review);
      }
      const problem =
        [...reviews.values()].find((review) => typeof review === 'object') ?? problemOf(failed) ?? scaledAway;
      if (problem || checked?.error) return { result: problem };

      const soaking = evaluator.tracked.filter((entry) => endOf(entry) > now);
      if (soaking.length === 0) {
        checking ??= checks?.(pods, AbortSignal.any([signal, stop.signal]))
          .then(
            () => ({}),
            (error: unknown) => ({ error }),
          )
          .then((outcome) => {
            checked = outcome;
            wake();
          });
        waitingSince = Infinity;
        return checked ? { result: undefined } : { wakeAt };
      }
      waitingSince = Math.min(waitingSince, now);
      const deadline = prolonged(waitingSince, limit.deadlineMs, outages);
      if (now >= deadline) return { result: problemOf(soaking, limit.deadlineMs) };
      if (!checking) progress(`soaking ${count(watched.length, 'workload')} for ${formatDuration(soakMs)}`);
      return { wakeAt: Math.min(wakeAt, deadline, Math.max(...soaking.map(endOf))) };
    };
  });
  const ended = await watching.finally(() => {
    stop.abort();
    return Promise.all([checking, ...emptied.values()]);
  });
  const problem = ended ?? scaledAway;
  if (problem) throw await errorOf(cluster, problem, options);
  if (checked?.error) throw checked.error;
  for (const name of emptied.keys())
    options.warn(
      `${name}: it was scaled to zero, as its autoscaler or controller may do, so its pods were not seen to stay up`,
    );
  return [...emptied.keys()];
}

/** When `ms` will have passed since `start`, not counting `outages`, which are in the order of their starts. */
export function prolonged(start: number, ms: number, outages: readonly Outage[]): number {
  let [counted, end] = [start, start + ms];
  for (const { from, to } of outages) {
    if (from >= end || to <= counted || ms === 0) continue;
    end += to - Math.max(from, counted);
    counted = to;
  }
  return end;
}
