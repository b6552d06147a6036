import type { ClusterReader } from '../cluster/cluster.js';
import type { HealthRule } from '../config/project.js';
import { groupBy } from '../objects/group.js';
import { nameOf } from '../objects/object.js';
import { someOf } from '../text/quantities.js';
import type { Trouble } from './assessment.js';
import { errorOf, troubleOf } from './failure.js';
import { type Case, Judge } from './judge.js';
import { followed } from './kinds/index.js';
import { onChange, progressOf } from './progress.js';
import { holds, restartsOf } from './shapes.js';
import type { Subject, Verdict } from './verdict.js';
import { feedsOf, watchUntil } from './watch.js';

export { subjectOf } from './subject.js';

export type FollowOptions = {
  deadlineMs: number;
  /** The crash of a container at which the release fails. */
  restarts: number;
  health: HealthRule[];
  signal: AbortSignal;
  progress(text: string): void;
  warn(text: string): void;
  /** The subjects were put back after a failed release, whose traces are then not held against them. */
  undoing?: boolean;
};

/** Resolves when every subject is up, to a verdict on each that was waited for. Rejects as soon as one has failed. */
export async function follow(cluster: ClusterReader, subjects: Subject[], options: FollowOptions): Promise<Verdict[]> {
  const { deadlineMs, restarts, health, undoing } = options;
  const watched = followed(subjects, health);
  if (watched.length === 0) return [];
  const progress = onChange(options.progress);
  const end = await watchUntil<Case[] | Trouble>(cluster, feedsOf(watched), options, (live, since) => {
    const judge = new Judge(watched, live, { since, restarts, health, undoing });
    return (now) => {
      const { failed, open, wakeAt } = judge.rule(now);
      const trouble = troubleOf(failed) ?? (now >= since + deadlineMs ? troubleOf(open, deadlineMs) : undefined);
      if (trouble || open.length === 0) return { result: trouble ?? judge.cases };
      progress(progressOf(open));
      return { wakeAt: Math.min(wakeAt, since + deadlineMs) };
    };
  });
  if (!Array.isArray(end)) throw await errorOf(cluster, end, options);
  for (const warning of warningsOf(end)) options.warn(warning);
  return end.filter(({ kind }) => kind.awaited).map(verdictOf);
}

function verdictOf({ subject, assessment, proof = assessment, stages }: Case): Verdict {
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

function warningsOf(cases: Case[]): string[] {
  const warned = cases.filter(({ proof }) => proof?.warning);
  return [...groupBy(warned, ({ proof }) => proof?.warning)].map(
    ([warning, group]) => `${someOf(group.map(({ subject }) => nameOf(subject)))}: ${warning}`,
  );
}
