import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import { hasEnded, isActive, isStopping, type Pod, readySince, timeOf } from '../../kubernetes/objects/status.js';
import { count } from '../../system/quantities.js';
import {
  type Assessment,
  type Problem,
  type RolloutView,
  unchecked,
  waiting,
  withProblem,
  worstProblem,
} from '../assessment.js';
import { deployedTemplateHash } from '../subject.js';
import { STAGES, type Stage } from '../verdict.js';
import { evictionOf, ownFault } from './eviction.js';
import { diagnosePod, isUnprobed } from './pod.js';
import { trafficOf } from './serving.js';

/** The pods of a workload that keeps running, and what its controller says of them. */
export type Replicas = {
  wanted: number;
  /** Of this revision, in any state. */
  current: Pod[];
  /** Those that this revision replaces. */
  old: Pod[];
  /** What the controller has yet to confirm, though the pods look ready. */
  unconfirmed?: string;
  refusal?: Problem;
};

const POD_STAGES: Stage[] = ['created', 'scheduled', 'started', 'ready', 'serving'];

/** Where the controller's status is not yet, or no longer, about what ship wrote. */
export function unrevised(workload: KubeObject, observed: unknown, { subject }: RolloutView): Assessment | undefined {
  const { generation = 0 } = workload.metadata;
  if (subject.template && generation > (subject.generation ?? 0) && deployedTemplateHash(workload) !== subject.template)
    return withProblem({
      stage: 'revision',
      reason: 'TemplateChanged',
      message: 'someone else changed what the release set in its pod template, during the rollout',
      remedy: 'Find what else writes this workload (kubectl get --show-managed-fields names it), then deploy again.',
      gracePeriod: 'none',
    });
  const seen = Number(observed ?? 0) >= Math.max(generation, subject.generation ?? 0);
  return seen ? undefined : waiting('revision', 'waiting for its controller');
}

/** Old pods stay until someone deletes them, so only those that have been replaced can be judged. */
export function onDelete(current: Pod[], view: RolloutView): Assessment {
  const replaced = assessReplicas({ wanted: current.filter(isActive).length, current, old: [] }, view);
  if (replaced.waitingAt) return replaced;
  const warning =
    'its update strategy is OnDelete, so the change is stored but unproven until someone deletes its old pods';
  return unchecked('its old pods stay until they are deleted', warning);
}

export function assessReplicas(
  { wanted, current, old, unconfirmed, refusal }: Replicas,
  view: RolloutView,
): Assessment {
  const running = current.filter((pod) => isActive(pod) && !evictionOf(pod, view));
  const traffic = trafficOf(running, view.live);
  const diagnoses = running.map((pod) => {
    const diagnosis = diagnosePod(pod, view);
    const serving = diagnosis.reached === 'ready' && !traffic.awaiting(pod);
    return serving ? { ...diagnosis, reached: 'serving' as const } : diagnosis;
  });
  const having = (stage: Stage) => diagnoses.filter(({ reached }) => STAGES.indexOf(reached) >= STAGES.indexOf(stage));
  const stopping = old.filter((pod) => isStopping(pod) && !hasEnded(pod));
  const staying = old.filter(isActive).length;
  const goal = traffic.services.length > 0 ? 'serving' : 'ready';

  const short = POD_STAGES.find((stage) => having(stage).length < wanted || (stage === 'ready' && unconfirmed));
  const passed = POD_STAGES.slice(0, short && POD_STAGES.indexOf(short));
  const reached: Stage[] = ['admitted', 'revision', ...passed.filter((stage) => stage !== 'serving' || stage === goal)];
  const pods = { running, wanted };
  const faults = current.map((pod) => {
    const eviction = evictionOf(pod, view);
    // Ended pods are kept for a long time: only those that ended in this run say anything about it.
    return eviction && eviction.at >= view.since - 2000 ? ownFault(pod, eviction) : undefined;
  });
  const podTrouble = mostCommon([...diagnoses.map(({ problem }) => problem), ...faults]);

  if (!short && staying === 0 && (podTrouble?.gracePeriod ?? 'deadline') === 'deadline')
    return {
      reached: stopping.length > 0 ? reached : [...reached, 'drained'],
      summary: wanted > 0 ? `${wanted}/${count(wanted, 'pod')} ${goal}` : 'no pods wanted',
      pods,
      stopping: stopping.length,
      unprobed: running.some((pod) => isUnprobed(pod, view)),
      warning: overdue(stopping, view.now),
      upAt: running.reduce((latest, pod) => Math.max(latest, readySince(pod)), 0),
    };

  // Quota that old pods hold comes free as long as the rollout moves.
  const moving = stopping.length > 0 || having('ready').length < running.length;
  const refused =
    refusal?.gracePeriod === 'grace' && moving ? { ...refusal, gracePeriod: 'deadline' as const } : refusal;
  const unlisted = short === 'serving' ? running.map(traffic.awaiting).find(Boolean) : undefined;
  const problem = worstProblem([podTrouble, running.length < wanted ? refused : undefined]);
  const tally = (stage: Stage) => `${stage} ${Math.min(wanted, having(stage).length)}/${wanted}`;
  const notes = [
    short && tally(short),
    short && POD_STAGES.indexOf(short) < POD_STAGES.indexOf('ready') && tally('ready'),
    having('ready').length >= wanted && unconfirmed,
    unlisted && `not yet in the endpoints of ${nameOf(unlisted)}`,
    !short && `${tally(goal)}, ${count(staying, 'old pod')} still running`,
    short === 'created' && stopping.length > 0 && `${count(stopping.length, 'old pod')} stopping`,
  ];
  return {
    reached,
    waitingAt: short ?? 'drained',
    summary: notes.filter(Boolean).join(', '),
    problem,
    pods,
    recheckAt: soonest(diagnoses),
  };
}

export function soonest(diagnoses: { recheckAt?: number }[]): number {
  return diagnoses.reduce((earliest, { recheckAt = Infinity }) => Math.min(earliest, recheckAt), Infinity);
}

/** The worst of the pods' problems, told once for all the pods that share it. */
export function mostCommon(problems: (Problem | undefined)[]): Problem | undefined {
  // Of pods in a crash loop, the latest crash says most about the present.
  const problem = worstProblem(problems.toSorted((a, b) => (b?.ranAt ?? 0) - (a?.ranAt ?? 0)));
  const alike = problems.filter((other) => other?.reason === problem?.reason && other?.stage === problem?.stage);
  return problem && alike.length > 1
    ? { ...problem, message: `${problem.message} (${alike.length} pods alike)` }
    : problem;
}

function overdue(stopping: Pod[], now: number): string | undefined {
  // A pod's deletionTimestamp is the end of its grace period.
  const pod = stopping.find(({ metadata }) => timeOf(metadata.deletionTimestamp) + 5000 < now);
  if (!pod) return undefined;
  const finalizers = pod.metadata.finalizers?.join(', ');
  const cause = finalizers ? `it is held by the finalizer ${finalizers}` : 'check its node';
  return `the old ${nameOf(pod)} has outlasted its grace period: ${cause}`;
}
