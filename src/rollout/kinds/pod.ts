import { hasEnded, type Pod } from '../../kubernetes/objects/status.js';
import { type Kind, waiting, withProblem } from '../assessment.js';
import { evictionOf, ownFault } from '../diagnosis/eviction.js';
import { lastExit } from '../diagnosis/pod.js';
import { assessReplicas } from '../diagnosis/replicas.js';
import { POD_SOURCES } from '../sources.js';
import { completed, runningToEnd } from './job.js';

export const pod: Kind = {
  awaited: 'to be ready, or to complete',
  required: 'pods',
  sources: POD_SOURCES,
  assess(object: Pod, view) {
    const { phase, observedGeneration = Infinity } = object.status ?? {};
    const { restartPolicy = 'Always', containers = [] } = object.spec ?? {};
    const eviction = evictionOf(object, view);
    if (phase === 'Succeeded' && restartPolicy !== 'Always' && !eviction) return completed();
    if (eviction || hasEnded(object)) {
      const { reason = 'Failed', message = 'the pod has ended' } = eviction ?? {};
      // Nothing replaces a bare pod, so even an eviction is final.
      const remedy = 'Delete the pod and deploy again. A Job or a Deployment would replace it by itself.';
      const exit = eviction ? ownFault(object, eviction) : lastExit(object, view);
      return withProblem({ stage: 'started', reason, message, remedy, ...exit, gracePeriod: 'none' });
    }
    if (observedGeneration < (object.metadata.generation ?? 0) && object.spec?.nodeName)
      return waiting('revision', 'waiting for its node');
    if (restartPolicy !== 'Always' && !containers.some((container) => container.readinessProbe))
      return runningToEnd([object], view);
    return assessReplicas({ wanted: 1, current: [object], old: [] }, view);
  },
};
