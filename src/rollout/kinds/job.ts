import { type Assessment, gravest, type Kind, type Scene, troubled, unchecked, up } from '../assessment.js';
import { commonest, soonest } from '../diagnosis/fleet.js';
import { diagnosePod, lastExit } from '../diagnosis/pod.js';
import { eventRefusal } from '../diagnosis/refusal.js';
import { conditionOf, holds, isActive, isStopping, type Job, type Pod, timeOf } from '../shapes.js';
import { EVENTS, PODS } from '../sources.js';
import { STAGES, type Stage } from '../verdict.js';

const RAN: Stage[] = ['admitted', 'created', 'scheduled', 'started'];
const FAILURES = ['BackoffLimitExceeded', 'DeadlineExceeded', 'PodFailurePolicy', 'FailedIndexes'];
const REMEDY = 'Mend what made the Job fail, then deploy again.';

export const job: Kind = {
  awaited: 'to complete',
  required: 'jobs',
  sources: [PODS, EVENTS],
  assess: (object: Job, scene) => outcome(object, scene) ?? underWay(object, scene),
  assessMissing(scene) {
    const last: Job | undefined = scene.live.departed(scene.subject);
    const known = last && outcome(last, scene);
    if (known) return known;
    if (last && last.spec?.ttlSecondsAfterFinished === undefined) return undefined;
    if (scene.subject.generation === undefined) return up('ran earlier', { reached: ['admitted'] });
    // With ttlSecondsAfterFinished it can be gone before it is first seen. Its events stay.
    const { reason = '', message = reason } =
      scene.live.events(scene.subject).find(({ reason = '' }) => reason === 'Completed' || FAILURES.includes(reason)) ??
      {};
    if (reason === 'Completed') return completed();
    if (reason) return troubled({ stage: 'started', reason, message, remedy: REMEDY, patience: 'none' });
    return unchecked('gone', 'it was removed before its result could be read: raise ttlSecondsAfterFinished');
  },
};

export function completed(upAt?: number): Assessment {
  return up('complete', { reached: [...RAN, 'ready'], upAt });
}

function outcome(object: Job, scene: Scene): Assessment | undefined {
  if (holds(object, 'Complete')) return completed(timeOf(object.status?.completionTime));
  // FailureTarget comes first, while pods that hold the log may still be there.
  const type = ['Failed', 'FailureTarget'].find((type) => holds(object, type));
  if (!type) return undefined;
  if (scene.undoing) return unchecked('failed', 'it has failed, and an undo does not run it again');
  const { reason = 'Failed', message = 'the Job failed' } = conditionOf(object, type) ?? {};
  const exit = latestExit(object, scene);
  return troubled({
    stage: 'started',
    reason,
    message: exit ? `${message}: ${exit.message}` : message,
    remedy: exit?.remedy ?? REMEDY,
    log: exit?.log,
    patience: 'none',
  });
}

function latestExit(object: Job, scene: Scene) {
  const exits = scene.live.pods(object).flatMap((pod) => lastExit(pod, scene) ?? []);
  return exits.sort((a, b) => (b.ranAt ?? 0) - (a.ranAt ?? 0))[0];
}

function underWay(object: Job, scene: Scene): Assessment {
  if (object.spec?.suspend && !isStopping(object)) return unchecked('suspended');
  const pods = scene.live.pods(object);
  const assessment = runningToEnd(pods.filter(isActive), scene);
  const refusal = pods.some(isActive) ? undefined : eventRefusal(object, pods, scene);
  const { succeeded = 0, failed = 0 } = object.status ?? {};
  const tally = `${succeeded}/${object.spec?.completions ?? 1} complete${failed > 0 ? `, ${failed} failed` : ''}`;
  // The default backoffLimit takes longer to run out than the default deadline.
  const exit = failed > 0 ? latestExit(object, scene) : undefined;
  const trouble = gravest([assessment.trouble, refusal, exit && { ...exit, patience: 'deadline' }]);
  return { ...assessment, summary: `${assessment.summary}, ${tally}`, trouble };
}

/** Pods that are meant to end. Whether a crash is the last is for `backoffLimit` to say. */
export function runningToEnd(pods: Pod[], scene: Scene): Assessment {
  const diagnoses = pods.map((pod) => diagnosePod(pod, scene));
  const furthest = diagnoses.reduce((most, { reached }) => Math.max(most, STAGES.indexOf(reached)), 0);
  const reached = RAN.filter((stage) => STAGES.indexOf(stage) <= furthest);
  const waitingAt = RAN[reached.length] ?? 'ready';
  const found = commonest(diagnoses.map(({ trouble }) => trouble));
  const trouble =
    found?.patience === 'crash' && scene.subject.kind === 'Job' ? { ...found, patience: 'deadline' as const } : found;
  const summary = waitingAt === 'ready' ? 'running' : `not yet ${waitingAt}`;
  return { reached, waitingAt, summary, trouble, recheckAt: soonest(diagnoses) };
}
