import type { KubeObject } from '../../kubernetes/objects/object.js';
import { holds, isActive, type Pod } from '../../kubernetes/objects/status.js';
import { isRecord, valueAt } from '../../system/data.js';
import { type Kind, type Problem, type RolloutView, up, waiting, worstProblem } from '../assessment.js';
import { diagnosePod } from '../diagnosis/pod.js';
import { mostCommon, soonest, unrevised } from '../diagnosis/replicas.js';
import { EVENTS, PODS, type Source } from '../sources.js';
import { custom } from './custom.js';

export const ARGO_HASH = 'rollouts-pod-template-hash';
const DEPLOYMENTS: Source = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  loss: 'an Argo Rollout may pass before it has seen a change to its workloadRef',
};

/** Argo Rollouts runs the canary and judges it. Ship reads the result, and does not wait for pods that cannot start. */
export const argoRollout: Kind = {
  awaited: 'to be Healthy',
  required: 'rollouts',
  sources: [PODS, EVENTS, DEPLOYMENTS],
  assess(object, view) {
    const status = (field: string) => valueAt(object, ['status', field]);
    // Before 1.0 its controller wrote conditions, and no phase.
    if (holds(object, 'Available') && status('phase') === undefined) return custom().assess(object, view);
    const early = unrevised(object, status('observedGeneration'), view);
    if (early) return early;
    if (Number(status('workloadObservedGeneration') ?? 0) < workloadGeneration(object, view))
      return waiting('revision', 'waiting for its controller to see the change to its workloadRef');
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

/** Of the workload that holds its pod template, whose change leaves the Rollout's own generation as it was. */
function workloadGeneration(rollout: KubeObject, { live }: RolloutView): number {
  const { namespace, annotations } = rollout.metadata;
  const ref = valueAt(rollout, ['spec', 'workloadRef']);
  if (!isRecord(ref)) return 0;
  const workload = live.get({
    apiVersion: String(ref.apiVersion),
    kind: String(ref.kind),
    name: String(ref.name),
    namespace,
  });
  return workload?.metadata.generation ?? Number(annotations?.['rollout.argoproj.io/workload-generation'] ?? 0);
}
