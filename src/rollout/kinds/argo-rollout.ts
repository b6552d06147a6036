import { valueAt } from '../../objects/object.js';
import { type Kind, troubled, up, waiting } from '../assessment.js';
import { unrevised } from '../diagnosis/fleet.js';

/** Argo Rollouts runs the canary and judges it. Ship reads the result. */
export const argoRollout: Kind = {
  awaited: 'to be Healthy',
  required: 'rollouts',
  sources: [],
  assess(object, scene) {
    const early = unrevised(object, valueAt(object, ['status', 'observedGeneration']), scene);
    if (early) return early;
    const phase = String(valueAt(object, ['status', 'phase']) ?? 'Progressing');
    const message = String(valueAt(object, ['status', 'message']) ?? phase);
    if (phase === 'Healthy') return up('healthy');
    const { name, namespace } = object.metadata;
    const command = (verb: string) => `kubectl argo rollouts ${verb} ${name} -n ${namespace}`;
    const common = { stage: 'ready', reason: phase, message } as const;
    if (phase === 'Degraded')
      return troubled({ ...common, remedy: `See ${command('get rollout')}.`, patience: 'none' });
    if (phase !== 'Paused') return waiting('ready', message);
    const remedy = `Raise the deadline to cover its pauses, or run ${command('promote')} in time.`;
    return waiting('ready', 'paused', { trouble: { ...common, remedy, patience: 'deadline' } });
  },
};
