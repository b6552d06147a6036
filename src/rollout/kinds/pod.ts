import { type Kind, troubled, waiting } from '../assessment.js';
import { dismissalOf, ownFault } from '../diagnosis/eviction.js';
import { assessFleet } from '../diagnosis/fleet.js';
import { lastExit } from '../diagnosis/pod.js';
import { hasEnded, type Pod } from '../shapes.js';
import { POD_SOURCES } from '../sources.js';
import { completed, runningToEnd } from './job.js';

export const pod: Kind = {
  awaited: 'to be ready, or to complete',
  required: 'pods',
  sources: POD_SOURCES,
  assess(object: Pod, scene) {
    const { phase, observedGeneration = Infinity } = object.status ?? {};
    const { restartPolicy = 'Always', containers = [] } = object.spec ?? {};
    const dismissal = dismissalOf(object, scene);
    if (phase === 'Succeeded' && restartPolicy !== 'Always' && !dismissal) return completed();
    if (dismissal || hasEnded(object)) {
      const { reason = 'Failed', message = 'the pod has ended' } = dismissal ?? {};
      // Nothing replaces a bare pod, so even an eviction is final.
      const remedy = 'Delete the pod and deploy again. A Job or a Deployment would replace it by itself.';
      const exit = dismissal ? ownFault(object, dismissal) : lastExit(object, scene);
      return troubled({ stage: 'started', reason, message, remedy, ...exit, patience: 'none' });
    }
    if (observedGeneration < (object.metadata.generation ?? 0) && object.spec?.nodeName)
      return waiting('revision', 'waiting for its node');
    if (restartPolicy !== 'Always' && !containers.some((container) => container.readinessProbe))
      return runningToEnd([object], scene);
    return assessFleet({ wanted: 1, current: [object], old: [] }, scene);
  },
};
