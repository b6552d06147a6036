import { nameOf } from '../../kubernetes/objects/object.js';
import { holds, isActive, type Pod, type StatefulSet } from '../../kubernetes/objects/status.js';
import type { Kind, Problem, RolloutView } from '../assessment.js';
import { eventRefusal } from '../diagnosis/failed-create.js';
import { diagnosePod } from '../diagnosis/pod.js';
import { assessReplicas, onDelete, unrevised } from '../diagnosis/replicas.js';
import { POD_SOURCES } from '../sources.js';
import { unavailable } from './deployment.js';

export const statefulSet: Kind = {
  awaited: 'to roll out',
  required: 'statefulsets',
  sources: POD_SOURCES,
  assess(set: StatefulSet, view) {
    const early = unrevised(set, set.status?.observedGeneration, view);
    if (early) return early;
    const { replicas = 1, updateStrategy, ordinals, minReadySeconds } = set.spec ?? {};
    const partition = Math.min(replicas, updateStrategy?.rollingUpdate?.partition ?? 0);
    const place = (pod: Pod) => Number(/\d+$/.exec(pod.metadata.name)?.[0]) - (ordinals?.start ?? 0);
    const all = view.live.pods(set);
    const pods = all.filter((pod) => !(place(pod) >= 0 && place(pod) < partition));
    const updated = (pod: Pod) => pod.metadata.labels?.['controller-revision-hash'] === set.status?.updateRevision;
    const surplus = (pod: Pod) => place(pod) < 0 || place(pod) >= replicas;
    const current = pods.filter((pod) => updated(pod) && !surplus(pod));
    const old = pods.filter((pod) => !updated(pod) || surplus(pod));
    if (updateStrategy?.type === 'OnDelete' && old.some((pod) => isActive(pod) && !surplus(pod)))
      return onDelete(current, view);

    const wanted = replicas - partition;
    const confirmed = (set.status?.updatedReplicas ?? 0) >= wanted ? set.status?.availableReplicas : 0;
    const unconfirmed = unavailable(confirmed, replicas, minReadySeconds);
    const refusal = all.length < replicas ? eventRefusal(set, all, view) : undefined;
    const assessment = assessReplicas({ wanted, current, old, unconfirmed, refusal }, view);
    if (assessment.waitingAt) {
      const outdated = all.filter((pod) => !updated(pod));
      return { ...assessment, problem: assessment.problem ?? blocker(outdated, view) };
    }
    if (partition === 0) return assessment;
    return { ...assessment, summary: `${assessment.summary}, ${partition} held back by its partition` };
  },
};

/** The controller replaces nothing while a pod is unready, not even that pod. */
function blocker(outdated: Pod[], view: RolloutView): Problem | undefined {
  const pod = outdated.find((pod) => isActive(pod) && !holds(pod, 'Ready'));
  if (!pod) return undefined;
  const cause = diagnosePod(pod, view).problem;
  const hopeless = cause && cause.gracePeriod !== 'deadline' && !view.undoing;
  return {
    stage: 'revision',
    reason: 'StuckOnOldPod',
    object: nameOf(pod),
    message: `this pod of an earlier revision is not ready${cause ? ` (${cause.reason})` : ''}, and the StatefulSet waits for it`,
    remedy: `Run kubectl delete pod ${pod.metadata.name} -n ${pod.metadata.namespace} once the template is right.`,
    gracePeriod: hopeless ? 'grace' : 'deadline',
  };
}
