import { valueAt } from '../../objects/object.js';
import { gravest, type Kind, type Trouble, up, waiting } from '../assessment.js';
import { commonest, soonest, unrevised } from '../diagnosis/fleet.js';
import { diagnosePod } from '../diagnosis/pod.js';
import { isActive, type Pod } from '../shapes.js';
import { EVENTS, PODS } from '../sources.js';

export const ARGO_HASH = 'rollouts-pod-template-hash';

/** Argo Rollouts runs the canary and judges it. Ship reads the result, and does not wait for pods that cannot start. */
export const argoRollout: Kind = {
  awaited: 'to be Healthy',
  required: 'rollouts',
  sources: [PODS, EVENTS],
  assess(object, scene) {
    const status = (field: string) => valueAt(object, ['status', field]);
    const early = unrevised(object, status('observedGeneration'), scene);
    if (early) return early;
    const phase = String(status('phase') ?? 'Progressing');
    const message = String(status('message') ?? phase);
    if (phase === 'Healthy') return up('healthy');

    const { name, namespace } = object.metadata;
    const diagnoses = (scene.live.selected(namespace, { [ARGO_HASH]: String(status('currentPodHash')) }) as Pod[])
      .filter((pod) => pod.kind === 'Pod' && isActive(pod))
      .map((pod) => diagnosePod(pod, scene));
    const ofPods = commonest(diagnoses.map(({ trouble }) => trouble));
    const own = (patience: Trouble['patience'], remedy: string): Trouble => {
      return { stage: 'ready', reason: phase, message, remedy, patience, log: ofPods?.log };
    };
    const command = (verb: string) => `kubectl argo rollouts ${verb} ${name} -n ${namespace}`;
    const trouble = gravest([
      phase === 'Degraded' ? own('none', `See ${command('get rollout')}.`) : undefined,
      ofPods,
      phase === 'Paused'
        ? own('deadline', `Raise the deadline to cover its pauses, or run ${command('promote')} in time.`)
        : undefined,
    ]);
    return waiting('ready', phase === 'Paused' ? 'paused' : message, { trouble, recheckAt: soonest(diagnoses) });
  },
};
