import type { Environment, Project } from '../config/project.js';
import type { ClusterReader } from '../kubernetes/cluster.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { holds, restartsOf } from '../kubernetes/objects/status.js';
import { groupBy } from '../system/data.js';
import { someOf } from '../system/quantities.js';
import type { Problem } from './assessment.js';
import { Evaluator, type Tracked } from './evaluator.js';
import { errorOf, problemOf } from './failure.js';
import { followedIn } from './kinds/index.js';
import { onChange, progressOf } from './progress.js';
import type { Subject, Verdict } from './verdict.js';
import { feedsOf, watchUntil } from './watch.js';

export { subjectOf } from './subject.js';

export type RolloutSettings = Pick<Environment, 'deadlineMs' | 'restarts' | 'health' | 'unchecked'> &
  Partial<Pick<Project, 'lint'>>;

export type FollowOptions = RolloutSettings & {
  signal: AbortSignal;
  progress(text: string): void;
  warn(text: string): void;
  /** The subjects were put back after a failed release, whose traces are then not held against them. */
  undoing?: boolean;
};

/** Resolves when every subject is up, to a verdict on each that was waited for. Rejects as soon as one has failed. */
export async function follow(cluster: ClusterReader, subjects: Subject[], options: FollowOptions): Promise<Verdict[]> {
  const { deadlineMs } = options;
  const watched = await followedIn(cluster, subjects, options);
  if (watched.length === 0) return [];
  const progress = onChange(options.progress);
  const end = await watchUntil<Tracked[] | Problem>(cluster, feedsOf(watched), options, (live, since) => {
    const evaluator = new Evaluator(watched, live, { ...options, since });
    return (now) => {
      const { failed, open, wakeAt } = evaluator.rule(now);
      const problem = problemOf(failed) ?? (now >= since + deadlineMs ? problemOf(open, deadlineMs) : undefined);
      if (problem || open.length === 0) return { result: problem ?? evaluator.tracked };
      progress(progressOf(open));
      return { wakeAt: Math.min(wakeAt, since + deadlineMs) };
    };
  });
  if (!Array.isArray(end)) throw await errorOf(cluster, end, options);
  for (const warning of warningsOf(end)) options.warn(warning);
  return end.filter(({ kind }) => kind.awaited).map(verdictOf);
}

function verdictOf({ subject, assessment, proof = assessment, stages }: Tracked): Verdict {
  const { unchecked, summary, pods, stopping } = proof;
  const ready = pods?.running.filter((pod) => holds(pod, 'Ready'));
  return {
    object: nameOf(subject),
    namespace: subject.namespace,
    health: unchecked ? 'unchecked' : 'healthy',
    summary,
    stages,
    ...(ready && { restarts: Object.fromEntries(ready.map((pod) => [pod.metadata.uid, restartsOf(pod)])) }),
    ...(stopping ? { stopping } : {}),
  };
}

function warningsOf(tracked: Tracked[]): string[] {
  const warned = tracked.filter(({ proof }) => proof?.warning);
  return [...groupBy(warned, ({ proof }) => proof?.warning)].map(
    ([warning, group]) => `${someOf(group.map(({ subject }) => nameOf(subject)))}: ${warning}`,
  );
}
