import { conditionOf, type Deployment, isActive, type ReplicaSet, timeOf } from '../../kubernetes/objects/status.js';
import { type Assessment, isFresh, type Kind, type RolloutView, waiting, withProblem } from '../assessment.js';
import { replicaRefusal } from '../diagnosis/failed-create.js';
import { assessReplicas, unrevised } from '../diagnosis/replicas.js';
import type { View } from '../live.js';
import { POD_SOURCES, REPLICA_SETS } from '../sources.js';
import { templateHash } from '../subject.js';

export const deployment: Kind = {
  awaited: 'to roll out',
  required: 'deployments',
  sources: [REPLICA_SETS, ...POD_SOURCES],
  assess: (object: Deployment, view) =>
    unrevised(object, observed(object), view) ?? overdue(object, assessSets(object, view), view),
};

// One that has no pods and wants none is done when stored: its controller has nothing to prove.
function observed({ metadata, spec, status }: Deployment): number | undefined {
  return spec?.replicas === 0 && !status?.replicas ? metadata?.generation : status?.observedGeneration;
}

/** By template, as the controller finds it. The revision annotation lags while a Recreate stops the old pods. */
export function currentSet(object: Deployment, live: View): ReplicaSet | undefined {
  return live
    .owned(object, 'ReplicaSet')
    .filter((set) => templateHash(set) === templateHash(object))
    .sort((a, b) => timeOf(a.metadata.creationTimestamp) - timeOf(b.metadata.creationTimestamp))[0];
}

function assessSets(object: Deployment, view: RolloutView): Assessment {
  const { live } = view;
  const { replicas: wanted = 1, paused, minReadySeconds } = object.spec ?? {};
  const set = currentSet(object, live);
  const old = live.owned(object, 'ReplicaSet').flatMap((other) => (other === set ? [] : live.pods(other)));
  if (paused && wanted > 0 && (!set || old.some(isActive)))
    return withProblem({
      stage: 'revision',
      reason: 'DeploymentPaused',
      message: 'it is paused, so its pods are not replaced',
      remedy: `Run kubectl rollout resume deployment/${object.metadata.name} -n ${object.metadata.namespace}, then deploy again.`,
      gracePeriod: 'none',
    });
  if (!set && wanted > 0)
    return waiting('revision', old.length > 0 ? 'waiting for its new ReplicaSet' : 'waiting for its controller');
  const replicas = {
    wanted,
    current: set ? live.pods(set) : [],
    old,
    unconfirmed: unavailable(set?.status?.availableReplicas, wanted, minReadySeconds),
    refusal: set && replicaRefusal(set, view),
  };
  return assessReplicas(replicas, view);
}

/** The pods come by another watch than the controller's count, so both must agree. */
export function unavailable(available = 0, wanted: number, minReadySeconds = 0): string | undefined {
  if (available >= wanted) return undefined;
  return minReadySeconds > 0 ? `waiting out minReadySeconds (${minReadySeconds}s)` : 'waiting for its controller';
}

function overdue(object: Deployment, assessment: Assessment, view: RolloutView): Assessment {
  const { reason, lastUpdateTime } = conditionOf(object, 'Progressing') ?? {};
  const { waitingAt, problem, summary } = assessment;
  // The condition stays on from an earlier release until the next one makes progress.
  if (!waitingAt || reason !== 'ProgressDeadlineExceeded' || !isFresh(timeOf(lastUpdateTime), view)) return assessment;
  const limit = `no progress within its progressDeadlineSeconds (${object.spec?.progressDeadlineSeconds ?? 600}s)`;
  const cause = problem ?? { stage: waitingAt, reason, message: summary, remedy: 'Raise progressDeadlineSeconds.' };
  return { ...assessment, problem: { ...cause, message: `${limit}: ${cause.message}`, gracePeriod: 'none' } };
}
