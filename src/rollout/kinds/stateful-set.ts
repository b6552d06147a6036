import { nameOf } from '../../objects/object.js';
import type { Kind, Scene, Trouble } from '../assessment.js';
import { assessFleet, onDelete, unrevised } from '../diagnosis/fleet.js';
import { diagnosePod } from '../diagnosis/pod.js';
import { eventRefusal } from '../diagnosis/refusal.js';
import { holds, isActive, type Pod, type StatefulSet } from '../shapes.js';
import { POD_SOURCES } from '../sources.js';
import { unavailable } from './deployment.js';

export const statefulSet: Kind = {
  awaited: 'to roll out',
  required: 'statefulsets',
  sources: POD_SOURCES,
  assess(set: StatefulSet, scene) {
    const early = unrevised(set, set.status?.observedGeneration, scene);
    if (early) return early;
    const { replicas = 1, updateStrategy, ordinals, minReadySeconds } = set.spec ?? {};
    const partition = Math.min(replicas, updateStrategy?.rollingUpdate?.partition ?? 0);
    const place = (pod: Pod) => Number(/\d+$/.exec(pod.metadata.name)?.[0]) - (ordinals?.start ?? 0);
    const all = scene.live.pods(set);
    const pods = all.filter((pod) => !(place(pod) >= 0 && place(pod) < partition));
    const updated = (pod: Pod) => pod.metadata.labels?.['controller-revision-hash'] === set.status?.updateRevision;
    const surplus = (pod: Pod) => place(pod) < 0 || place(pod) >= replicas;
    const current = pods.filter((pod) => updated(pod) && !surplus(pod));
    const old = pods.filter((pod) => !updated(pod) || surplus(pod));
    if (updateStrategy?.type === 'OnDelete' && old.some((pod) => isActive(pod) && !surplus(pod))) return onDelete();

    const wanted = replicas - partition;
    const confirmed = (set.status?.updatedReplicas ?? 0) >= wanted ? set.status?.availableReplicas : 0;
    const unconfirmed = unavailable(confirmed, replicas, minReadySeconds);
    const refusal = all.length < replicas ? eventRefusal(set, all, scene) : undefined;
    const assessment = assessFleet({ wanted, current, old, unconfirmed, refusal }, scene);
    if (assessment.waitingAt) {
      const outdated = all.filter((pod) => !updated(pod));
      return { ...assessment, trouble: assessment.trouble ?? blocker(outdated, scene) };
    }
    if (partition === 0) return assessment;
    return { ...assessment, summary: `${assessment.summary}, ${partition} held back by its partition` };
  },
};

/** The controller replaces nothing while a pod is unready, not even that pod. */
function blocker(outdated: Pod[], scene: Scene): Trouble | undefined {
  const pod = outdated.find((pod) => isActive(pod) && !holds(pod, 'Ready'));
  if (!pod) return undefined;
  const cause = diagnosePod(pod, scene).trouble;
  const hopeless = cause && cause.patience !== 'deadline' && !scene.undoing;
  return {
    stage: 'revision',
    reason: 'StuckOnOldPod',
    object: nameOf(pod),
    message: `this pod of an earlier revision is not ready${cause ? ` (${cause.reason})` : ''}, and the StatefulSet waits for it`,
    remedy: `Run kubectl delete pod ${pod.metadata.name} -n ${pod.metadata.namespace} once the template is right.`,
    patience: hopeless ? 'grace' : 'deadline',
  };
}
