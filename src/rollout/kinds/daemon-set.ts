import { type Kind, waiting } from '../assessment.js';
import { assessFleet, onDelete, unrevised } from '../diagnosis/fleet.js';
import { eventRefusal } from '../diagnosis/refusal.js';
import { type DaemonSet, isActive, type Pod } from '../shapes.js';
import { POD_SOURCES, REVISIONS } from '../sources.js';
import { templateHash } from '../subject.js';
import { unavailable } from './deployment.js';

const HASH = 'controller-revision-hash';

export const daemonSet: Kind = {
  awaited: 'to roll out on every node',
  required: 'daemonsets',
  sources: [REVISIONS, ...POD_SOURCES],
  assess(set: DaemonSet, scene) {
    const early = unrevised(set, set.status?.observedGeneration, scene);
    if (early) return early;
    const hashes = scene.live
      .owned(set, 'ControllerRevision')
      .filter((revision) => templateHash(revision) === templateHash(set))
      .map((revision) => revision.metadata.labels?.[HASH]);
    if (hashes.length === 0) return waiting('revision', 'waiting for its new ControllerRevision');
    const pods = scene.live.pods(set);
    const updated = (pod: Pod) => hashes.includes(pod.metadata.labels?.[HASH]);
    const old = pods.filter((pod) => !updated(pod));
    if (set.spec?.updateStrategy?.type === 'OnDelete' && old.some(isActive)) return onDelete();

    const { desiredNumberScheduled: wanted = 0, updatedNumberScheduled = 0, numberAvailable } = set.status ?? {};
    const confirmed = updatedNumberScheduled >= wanted ? numberAvailable : 0;
    const unconfirmed = unavailable(confirmed, wanted, set.spec?.minReadySeconds);
    const refusal = eventRefusal(set, pods, scene);
    const assessment = assessFleet({ wanted, current: pods.filter(updated), old, unconfirmed, refusal }, scene);
    return wanted > 0 ? assessment : { ...assessment, warning: 'no node matches it, so it runs nowhere' };
  },
};
