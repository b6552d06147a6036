import { type KubeObject, refOf } from '../../kubernetes/objects/object.js';
import { conditionOf, lastSeen, type Pod, type ReplicaSet, timeOf } from '../../kubernetes/objects/status.js';
import { type GracePeriod, isFresh, type Problem, type RolloutView } from '../assessment.js';

// A controller hands on the API server's refusal as text alone.
const REFUSALS: [RegExp, GracePeriod, string][] = [
  [/exceeded quota|status unknown for quota/, 'grace', "Lower the pods' requests or maxSurge, or raise the quota."],
  [/service ?account .*not found/i, 'grace', 'Add the ServiceAccount to the release, or correct its name.'],
  [/no PriorityClass|RuntimeClass .*not found/, 'grace', 'Create the class, or correct its name.'],
  [/failed quota/, 'none', 'Give every container the requests and limits that the quota counts.'],
  [/violates PodSecurity/, 'none', "Set the securityContext that the namespace's Pod Security level asks for."],
  [/(usage|ratio) per (Container|Pod)/, 'none', "Keep requests and limits within the namespace's LimitRange."],
  [/is forbidden|is invalid|denied (the )?request/, 'none', 'Change the pod template as the message asks.'],
];

function refusal(message: string, fresh: boolean): Problem {
  const [, gracePeriod = 'deadline', remedy = "Check the cluster's admission webhooks."] =
    REFUSALS.find(([pattern]) => pattern.test(message)) ?? [];
  // What refused a pod before this run may be what this run fixed.
  const earned = gracePeriod === 'none' && !fresh ? 'grace' : gracePeriod;
  return { stage: 'created', reason: 'FailedCreate', message, remedy, gracePeriod: earned };
}

/** Why a ReplicaSet cannot make its pods. */
export function replicaRefusal(set: ReplicaSet, { subject, undoing }: RolloutView): Problem | undefined {
  const { status, reason, message = 'a pod was refused' } = conditionOf(set, 'ReplicaFailure') ?? {};
  const current = (set.status?.observedGeneration ?? 0) >= (set.metadata.generation ?? 0);
  if (status !== 'True' || reason !== 'FailedCreate' || !current) return undefined;
  return refusal(message, subject.generation !== undefined && !undoing);
}

/** The same for controllers that say so only in events. */
export function eventRefusal(owner: KubeObject, pods: Pod[], view: RolloutView): Problem | undefined {
  const event = view.live.events(refOf(owner), owner.metadata.uid).find(({ reason }) => reason === 'FailedCreate');
  if (!event || pods.some((pod) => timeOf(pod.metadata.creationTimestamp) > lastSeen(event))) return undefined;
  const fresh = isFresh(lastSeen(event), view);
  return fresh || !view.undoing ? refusal(event.message ?? 'a pod was refused', fresh) : undefined;
}
