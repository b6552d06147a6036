import { isActive, type Pod } from '../../kubernetes/objects/status.js';
import { valueAt } from '../../system/data.js';
import { type Kind, type Problem, up, waiting, worstProblem } from '../assessment.js';
import { diagnosePod } from '../diagnosis/pod.js';
import { mostCommon, soonest, unrevised } from '../diagnosis/replicas.js';
import { EVENTS, PODS } from '../sources.js';

export const ARGO_HASH = 'rollouts-pod-template-hash';

/** Argo Rollouts runs the canary and judges it. Ship reads the result, and does not wait for pods that cannot start. */
export const argoRollout: Kind = {
  awaited: 'to be Healthy',
  required: 'rollouts',
  sources: [PODS, EVENTS],
  assess(object, view) {
    const status = (field: string) => valueAt(object, ['status', field]);
    const early = unrevised(object, status('observedGeneration'), view);
    if (early) return early;
    const phase = String(status('phase') ?? 'Progressing');
    const message = String(status('message') ?? phase);
    if (phase === 'Healthy') return up('healthy');

    const { name, namespace } = object.metadata;
    const diagnoses = (view.live.selected(namespace, { [ARGO_HASH]: String(status('currentPodHash')) }) as Pod[])
      .filter((pod) => pod.kind === 'Pod' && isActive(pod))
      .map((pod) => diagnosePod(pod, view));
    const ofPods = mostCommon(diagnoses.map(({ problem }) => problem));
    const own = (gracePeriod: Problem['gracePeriod'], remedy: string): Problem => {
      return { stage: 'ready', reason: phase, message, remedy, gracePeriod, log: ofPods?.log };
    };
    const command = (verb: string) => `kubectl argo rollouts ${verb} ${name} -n ${namespace}`;
    const problem = worstProblem([
      phase === 'Degraded' ? own('none', `See ${command('get rollout')}.`) : undefined,
      ofPods,
      phase === 'Paused'
        ? own('deadline', `Raise the deadline to cover its pauses, or run ${command('promote')} in time.`)
        : undefined,
    ]);
    return waiting('ready', phase === 'Paused' ? 'paused' : message, { problem, recheckAt: soonest(diagnoses) });
  },
};
