import type { HealthRule } from '../config/project.js';
import { type ClusterReader, hasStatus } from '../kubernetes/cluster.js';
import { keyOf, nameOf, refOf, typeOf } from '../kubernetes/objects/object.js';
import { containersOf, podTemplateOf } from '../kubernetes/objects/pods.js';
import { restartsOf, statusesOf, timeOf } from '../kubernetes/objects/status.js';
import type { Failure } from '../system/errors.js';
import { count, formatDuration } from '../system/quantities.js';
import type { Assessment, Problem, RolloutView } from './assessment.js';
import { lastExit } from './diagnosis/pod.js';
import { Evaluator } from './evaluator.js';
import { withLog } from './failure.js';
import { followed } from './kinds/index.js';
import { Live } from './live.js';
import type { LogContext } from './log.js';
import { type Feed, unwatched } from './mirror.js';
import type { Subject } from './verdict.js';
import { feedsOf } from './watch.js';

// A crash or an eviction that is older than this is history.
const RECENT_MS = 30 * 60_000;
const UNDER_WAY = ['Pulling', 'PodInitializing', 'Paused', 'NotReady', 'Progressing'];

/** Worst first. */
export const HEALTH = ['failing', 'progressing', 'healthy', 'unchecked'] as const;
export type Health = (typeof HEALTH)[number];

/** How one object stands now. */
export type ObjectHealth = {
  object: string;
  namespace?: string;
  health: Health;
  summary: string;
  /** Those of its pod template. */
  images?: string[];
  warnings?: string[];
  /** What keeps it down; for one that is healthy again, its last crash. */
  diagnosis?: Failure;
};

export type Examining = LogContext & {
  restarts: number;
  health: HealthRule[];
  logs: boolean;
  /** Leaves out the subjects that are not in the cluster. */
  mayBeAbsent?: boolean;
};

export function worstOf(reports: { health: Health }[]): Health {
  return HEALTH.find((health) => reports.some((report) => report.health === health)) ?? 'unchecked';
}

/** The diagnosis that a rollout gives, from one look. Objects with nothing to say, as a sound Service, are left out. */
export async function examine(
  cluster: ClusterReader,
  subjects: Subject[],
  options: Examining,
): Promise<ObjectHealth[]> {
  const { restarts, health } = options;
  const live = new Live();
  const view = live.view(() => {});
  // A CronJob is as well as its last run.
  const runs = subjects.filter((one) => typeOf(one) === 'CronJob.batch').map((one) => ({ ...one, kind: 'Job' }));
  await Promise.all(
    feedsOf(followed([...subjects, ...runs], health)).map((feed) => fill(live, feed, cluster, options)),
  );

  const all = subjects.flatMap((subject) => {
    const object = view.get(subject);
    if (!object) return options.mayBeAbsent && view.sees(subject, subject.namespace) ? [] : [subject];
    const jobs = typeOf(object) === 'CronJob.batch' ? view.owned(object, 'Job') : [];
    const [last] = jobs.sort((a, b) => timeOf(b.metadata.creationTimestamp) - timeOf(a.metadata.creationTimestamp));
    return last ? [subject, refOf(last)] : [subject];
  });
  const now = cluster.now();
  const distinct = [...new Map(all.map((subject) => [keyOf(subject), subject])).values()];
  const evaluator = new Evaluator(followed(distinct, health), live, {
    since: now - RECENT_MS,
    restarts,
    health,
    glance: true,
  });
  evaluator.rule(now);

  const reports = evaluator.tracked.map(async (entry): Promise<ObjectHealth[]> => {
    const { subject, kind, assessment } = entry;
    const template = podTemplateOf(view.get(subject) ?? { ...subject, metadata: subject });
    const recent = assessment.waitingAt ? undefined : recentCrash(assessment, evaluator.viewOf(entry, now));
    const problem = assessment.problem ?? recent?.problem;
    const warning = assessment.warning ?? recent?.warning;
    if (!kind.awaited && !template && !problem && !warning && subjects.length > 1) return [];
    const log = options.logs ? problem?.log : undefined;
    const object = nameOf(subject);
    return [
      {
        object,
        namespace: subject.namespace,
        health: healthOf(assessment),
        summary: assessment.summary,
        images: template && [...new Set(containersOf(template).flatMap(({ image }) => image ?? []))],
        warnings: warning ? [warning] : undefined,
        diagnosis: problem && (await withLog(cluster, { ...problem, object: problem.object ?? object, log }, options)),
      },
    ];
  });
  return (await Promise.all(reports)).flat();
}

async function fill(live: Live, feed: Feed, cluster: ClusterReader, { signal, warn }: LogContext): Promise<void> {
  const { apiVersion, kind, namespace, fieldSelector } = feed;
  try {
    for (const object of await cluster.list({ apiVersion, kind, namespace, fieldSelector }, { signal }))
      live.put(object);
  } catch (error) {
    // A kind that is no longer served has no objects.
    if (hasStatus(error, 404)) return;
    if (feed.required || !hasStatus(error, 403)) throw error;
    warn(unwatched(feed));
    live.hide(feed, namespace);
  }
}

function healthOf({ waitingAt, problem, unchecked }: Assessment): Health {
  if (!waitingAt) return unchecked ? 'unchecked' : 'healthy';
  const underWay =
    !problem || problem.routine || (problem.gracePeriod === 'deadline' && UNDER_WAY.includes(problem.reason));
  return underWay ? 'progressing' : 'failing';
}

/** A pod that runs out of memory every few minutes looks well in between. */
function recentCrash({ pods }: Assessment, view: RolloutView): { problem: Problem; warning: string } | undefined {
  const [last] = (pods?.running ?? [])
    .map((pod) => ({
      pod,
      at: Math.max(...statusesOf(pod).map(({ lastState }) => timeOf(lastState?.terminated?.finishedAt))),
    }))
    .sort((a, b) => b.at - a.at);
  const exit = last && last.at > view.since && lastExit(last.pod, view);
  if (!last || !exit) return undefined;
  const ago = formatDuration(Math.max(1, Math.round((view.now - last.at) / 1000)) * 1000);
  const warning = `${nameOf(last.pod)} has restarted ${count(restartsOf(last.pod), 'time')}, last ${ago} ago`;
  return { problem: { ...exit, gracePeriod: 'deadline' }, warning };
}
