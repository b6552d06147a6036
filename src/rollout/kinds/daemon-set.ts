import { type DaemonSet, isActive, type Pod } from '../../kubernetes/objects/status.js';
import { type Kind, waiting } from '../assessment.js';
import { eventRefusal } from '../diagnosis/failed-create.js';
import { assessReplicas, onDelete, unrevised } from '../diagnosis/replicas.js';
import { POD_SOURCES, REVISIONS } from '../sources.js';
import { templateHash } from '../subject.js';
import { unavailable } from './deployment.js';

const HASH = 'controller-revision-hash';

export const daemonSet: Kind = {
  awaited: 'to roll out on every node',
  required: 'daemonsets',
  sources: [REVISIONS, ...POD_SOURCES],
  assess(set: DaemonSet, view) {
    const early = unrevised(set, set.status?.observedGeneration, view);
    if (early) return early;
    const hashes = view.live
      .owned(set, 'ControllerRevision')
      .filter((revision) => templateHash(revision) === templateHash(set))
      .map((revision) => revision.metadata.labels?.[HASH]);
    if (hashes.length === 0) return waiting('revision', 'waiting for its new ControllerRevision');
    const pods = view.live.pods(set);
    const updated = (pod: Pod) => hashes.includes(pod.metadata.labels?.[HASH]);
    const old = pods.filter((pod) => !updated(pod));
    if (set.spec?.updateStrategy?.type === 'OnDelete' && old.some(isActive))
      return onDelete(pods.filter(updated), view);

    const { desiredNumberScheduled: wanted = 0, updatedNumberScheduled = 0, numberAvailable } = set.status ?? {};
    const confirmed = updatedNumberScheduled >= wanted ? numberAvailable : 0;
    const unconfirmed = unavailable(confirmed, wanted, set.spec?.minReadySeconds);
    const refusal = eventRefusal(set, pods, view);
    const assessment = assessReplicas({ wanted, current: pods.filter(updated), old, unconfirmed, refusal }, view);
    return wanted > 0 ? assessment : { ...assessment, warning: 'no node matches it, so it runs nowhere' };
  },
};
