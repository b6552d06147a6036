import {
  conditionOf,
  holds,
  isActive,
  isStopping,
  type Job,
  type Pod,
  timeOf,
} from '../../kubernetes/objects/status.js';
import {
  type Assessment,
  type Kind,
  type RolloutView,
  unchecked,
  up,
  withProblem,
  worstProblem,
} from '../assessment.js';
import { eventRefusal } from '../diagnosis/failed-create.js';
import { diagnosePod, lastExit } from '../diagnosis/pod.js';
import { mostCommon, soonest } from '../diagnosis/replicas.js';
import { EVENTS, PODS } from '../sources.js';
import { STAGES, type Stage } from '../verdict.js';

const RAN: Stage[] = ['admitted', 'created', 'scheduled', 'started'];
const FAILURES = ['BackoffLimitExceeded', 'DeadlineExceeded', 'PodFailurePolicy', 'FailedIndexes'];
const REMEDY = 'Fix what made the Job fail, then deploy again.';

export const job: Kind = {
  awaited: 'to complete',
  required: 'jobs',
  sources: [PODS, EVENTS],
  assess: (object: Job, view) => outcome(object, view) ?? underWay(object, view),
  assessMissing(view) {
    const last: Job | undefined = view.live.departed(view.subject);
    const known = last && outcome(last, view);
    if (known) return known;
    if (last && last.spec?.ttlSecondsAfterFinished === undefined) return undefined;
    if (view.subject.generation === undefined) return up('ran earlier', { reached: ['admitted'] });
    // With ttlSecondsAfterFinished it can be gone before it is first seen. Its events stay.
    const { reason = '', message = reason } =
      view.live.events(view.subject).find(({ reason = '' }) => reason === 'Completed' || FAILURES.includes(reason)) ??
      {};
    if (reason === 'Completed') return completed();
    if (reason) return withProblem({ stage: 'started', reason, message, remedy: REMEDY, gracePeriod: 'none' });
    return unchecked('gone', 'it was removed before its result could be read: raise ttlSecondsAfterFinished');
  },
};

export function completed(upAt?: number): Assessment {
  return up('complete', { reached: [...RAN, 'ready'], upAt });
}

function outcome(object: Job, view: RolloutView): Assessment | undefined {
  if (holds(object, 'Complete')) return completed(timeOf(object.status?.completionTime));
  // FailureTarget comes first, while pods that hold the log may still be there.
  const type = ['Failed', 'FailureTarget'].find((type) => holds(object, type));
  if (!type) return undefined;
  if (view.undoing) return unchecked('failed', 'it has failed, and an undo does not run it again');
  const { reason = 'Failed', message = 'the Job failed' } = conditionOf(object, type) ?? {};
  const exit = latestExit(object, view);
  return withProblem({
    stage: 'started',
    reason,
    message: exit ? `${message}: ${exit.message}` : message,
    remedy: exit?.remedy ?? REMEDY,
    log: exit?.log,
    gracePeriod: 'none',
  });
}

function latestExit(object: Job, view: RolloutView) {
  const exits = view.live.pods(object).flatMap((pod) => lastExit(pod, view) ?? []);
  return exits.sort((a, b) => (b.ranAt ?? 0) - (a.ranAt ?? 0))[0];
}

function underWay(object: Job, view: RolloutView): Assessment {
  if (object.spec?.suspend && !isStopping(object)) return unchecked('suspended');
  const pods = view.live.pods(object);
  const assessment = runningToEnd(pods.filter(isActive), view);
  const refusal = pods.some(isActive) ? undefined : eventRefusal(object, pods, view);
  const { succeeded = 0, failed = 0 } = object.status ?? {};
  const tally = `${succeeded}/${object.spec?.completions ?? 1} complete${failed > 0 ? `, ${failed} failed` : ''}`;
  // The default backoffLimit takes longer to run out than the default deadline.
  const exit = failed > 0 ? latestExit(object, view) : undefined;
  const problem = worstProblem([assessment.problem, refusal, exit && { ...exit, gracePeriod: 'deadline' }]);
  return { ...assessment, summary: `${assessment.summary}, ${tally}`, problem };
}

/** Pods that are meant to end. Whether a crash is the last is for `backoffLimit` to say. */
export function runningToEnd(pods: Pod[], view: RolloutView): Assessment {
  const diagnoses = pods.map((pod) => diagnosePod(pod, view));
  const furthest = diagnoses.reduce((most, { reached }) => Math.max(most, STAGES.indexOf(reached)), 0);
  const reached = RAN.filter((stage) => STAGES.indexOf(stage) <= furthest);
  const waitingAt = RAN[reached.length] ?? 'ready';
  const found = mostCommon(diagnoses.map(({ problem }) => problem));
  const problem =
    found?.gracePeriod === 'crash' && view.subject.kind === 'Job'
      ? { ...found, gracePeriod: 'deadline' as const }
      : found;
  const summary = waitingAt === 'ready' ? 'running' : `not yet ${waitingAt}`;
  return { reached, waitingAt, summary, problem, recheckAt: soonest(diagnoses) };
}
