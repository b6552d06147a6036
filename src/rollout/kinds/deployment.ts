import { type Assessment, isFresh, type Kind, type Scene, troubled, waiting } from '../assessment.js';
import { assessFleet, unrevised } from '../diagnosis/fleet.js';
import { replicaRefusal } from '../diagnosis/refusal.js';
import type { View } from '../live.js';
import { conditionOf, type Deployment, isActive, type ReplicaSet, timeOf } from '../shapes.js';
import { POD_SOURCES, REPLICA_SETS } from '../sources.js';
import { templateHash } from '../subject.js';

export const deployment: Kind = {
  awaited: 'to roll out',
  required: 'deployments',
  sources: [REPLICA_SETS, ...POD_SOURCES],
  assess: (object: Deployment, scene) =>
    unrevised(object, observed(object), scene) ?? overdue(object, assessSets(object, scene), scene),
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

function assessSets(object: Deployment, scene: Scene): Assessment {
  const { live } = scene;
  const { replicas: wanted = 1, paused, minReadySeconds } = object.spec ?? {};
  const set = currentSet(object, live);
  const old = live.owned(object, 'ReplicaSet').flatMap((other) => (other === set ? [] : live.pods(other)));
  if (paused && wanted > 0 && (!set || old.some(isActive)))
    return troubled({
      stage: 'revision',
      reason: 'DeploymentPaused',
      message: 'it is paused, so its pods are not replaced',
      remedy: `Run kubectl rollout resume deployment/${object.metadata.name} -n ${object.metadata.namespace}, then deploy again.`,
      patience: 'none',
    });
  if (!set && wanted > 0)
    return waiting('revision', old.length > 0 ? 'waiting for its new ReplicaSet' : 'waiting for its controller');
  const fleet = {
    wanted,
    current: set ? live.pods(set) : [],
    old,
    unconfirmed: unavailable(set?.status?.availableReplicas, wanted, minReadySeconds),
    refusal: set && replicaRefusal(set, scene),
  };
  return assessFleet(fleet, scene);
}

/** The pods come by another watch than the controller's count, so both must agree. */
export function unavailable(available = 0, wanted: number, minReadySeconds = 0): string | undefined {
  if (available >= wanted) return undefined;
  return minReadySeconds > 0 ? `waiting out minReadySeconds (${minReadySeconds}s)` : 'waiting for its controller';
}

function overdue(object: Deployment, assessment: Assessment, scene: Scene): Assessment {
  const { reason, lastUpdateTime } = conditionOf(object, 'Progressing') ?? {};
  const { waitingAt, trouble, summary } = assessment;
  // The condition stays on from an earlier release until the next one makes progress.
  if (!waitingAt || reason !== 'ProgressDeadlineExceeded' || !isFresh(timeOf(lastUpdateTime), scene)) return assessment;
  const limit = `no progress within its progressDeadlineSeconds (${object.spec?.progressDeadlineSeconds ?? 600}s)`;
  const cause = trouble ?? { stage: waitingAt, reason, message: summary, remedy: 'Raise progressDeadlineSeconds.' };
  return { ...assessment, trouble: { ...cause, message: `${limit}: ${cause.message}`, patience: 'none' } };
}
