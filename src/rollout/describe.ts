import type { HealthRule } from '../config/project.js';
import type { Access } from '../kubernetes/cluster.js';
import { groupOf, nameOf } from '../kubernetes/objects/object.js';
import { count, formatDuration } from '../system/quantities.js';
import { followed } from './kinds/index.js';
import { STAGES, type Stage, type Subject, type Verdict } from './verdict.js';
import { feedsOf } from './watch.js';

const TOGETHER_MS = 1000;

/** What `follow` would wait for, as in "Deployment/api to roll out". */
export function awaited(subjects: Subject[], health: HealthRule[]): string[] {
  return followed(subjects, health).flatMap(({ subject, kind }) =>
    kind.awaited ? [`${nameOf(subject)} ${kind.awaited}`] : [],
  );
}

/** The permissions that `follow` cannot do without. Lacking others, it warns. */
export function accessToFollow(subjects: Subject[]): Access[] {
  return feedsOf(followed(subjects, [])).flatMap(({ required: resource, namespace, ...type }) =>
    resource ? ['list', 'watch'].map((verb) => ({ verb, group: groupOf(type), resource, namespace })) : [],
  );
}

/** One line for the whole release, and one for each verdict with the time at which it reached its stages. */
export function describeVerdicts(verdicts: Verdict[]): { summary: string; details: string } {
  const healthy = verdicts.filter(({ health }) => health === 'healthy');
  const unchecked = verdicts.length - healthy.length;
  const pods = healthy.reduce((sum, { restarts = {} }) => sum + Object.keys(restarts).length, 0);
  const [first] = healthy;
  const parts = [
    healthy.length === 1 && `${first?.object}: ${first?.summary}`,
    healthy.length > 1 && `${healthy.length} objects up${pods > 0 ? `, with ${count(pods, 'pod')}` : ''}`,
    unchecked > 0 && `${count(unchecked, 'object')} unchecked`,
    stillStopping(verdicts.reduce((sum, { stopping = 0 }) => sum + stopping, 0)),
  ];
  return {
    summary: parts.filter(Boolean).join(', ') || 'nothing to wait for',
    details: detailsOf(verdicts),
  };
}

const MOST_LINES = 20;

function detailsOf(verdicts: Verdict[]): string {
  if (verdicts.length <= MOST_LINES) return verdicts.map(lineOf).join('\n');
  const took = ({ stages }: Verdict) => Math.max(0, ...Object.values(stages));
  const slowest = verdicts.toSorted((a, b) => took(b) - took(a)).slice(0, MOST_LINES / 4);
  return [...slowest.map(lineOf), `and ${verdicts.length - slowest.length} more, none of them slower`].join('\n');
}

function lineOf({ object, health, summary, stages, stopping = 0 }: Verdict): string {
  if (health === 'unchecked') return `${object}: unchecked (${summary})`;
  const reached = STAGES.filter((stage) => stage !== 'admitted' && stages[stage] !== undefined);
  const at = (stage: Stage | undefined) => (stage && stages[stage]) ?? Infinity;
  // Of stages that came together, the last says it all.
  const times = reached
    .filter((stage, index) => at(reached[index + 1]) - at(stage) >= TOGETHER_MS)
    .map((stage) => `${stage} ${formatDuration(at(stage))}`);
  const state = [summary, stillStopping(stopping)].filter(Boolean).join(', ');
  return `${object}: ${state}${times.length > 0 ? ` (${times.join(', ')})` : ''}`;
}

function stillStopping(pods: number): string | false {
  return pods > 0 && `${count(pods, 'old pod')} still stopping`;
}
