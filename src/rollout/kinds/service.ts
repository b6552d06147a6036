import type { KubeObject } from '../../kubernetes/objects/object.js';
import { containersOf, podTemplateOf } from '../../kubernetes/objects/pods.js';
import { isActive, type Service, selectorOf } from '../../kubernetes/objects/status.js';
import { waiversOf } from '../../lint/rules/waivers.js';
import { type Kind, type Problem, type RolloutView, stored, withProblem } from '../assessment.js';
import type { View } from '../live.js';
import { ARGO_HASH } from './argo-rollout.js';
import { currentSet } from './deployment.js';

/** Each workload waits for its own pods to be listed. This catches a Service that leads to none of them. */
export const service: Kind = {
  sources: [],
  assess(object: Service, view) {
    const problem = mismatch(object, view);
    const rule = problem?.reason === 'PortMatchesNothing' ? 'service-port' : 'service-selector';
    const isWaived = waiversOf(object).includes(rule) || (view.lint?.[rule] ?? 'error') !== 'error';
    // An undo puts back what was there, whatever its faults.
    if (problem && problem.gracePeriod !== 'deadline' && !view.undoing && !isWaived) return withProblem(problem);
    const unaddressed = object.spec?.type === 'LoadBalancer' && !object.status?.loadBalancer?.ingress?.length;
    const warning = problem?.message ?? (unaddressed ? 'its load balancer has no address yet' : undefined);
    return stored(warning);
  },
};

function mismatch(object: Service, { live, release }: RolloutView): Problem | undefined {
  const { namespace } = object.metadata;
  const selector = selectorOf(object);
  // Argo points a canary's Service at pods that it may not make until a later step.
  if (!selector || ARGO_HASH in selector || !release.workloads.has(namespace)) return undefined;
  const selected = live.selected(namespace, selector).filter((item) => item.kind !== 'Pod' || stays(item, live));
  if (selected.length === 0) {
    // A label that no template has may yet be set on running pods, as on an elected leader.
    const templated = live.workloads(namespace).some((workload) => {
      const labels = podTemplateOf(workload)?.metadata?.labels ?? {};
      return Object.keys(selector).every((key) => key in labels);
    });
    // An operator may take minutes to make a custom resource's pods, so that is only a warning.
    const unmatched = release.custom ? 'deadline' : 'grace';
    const mistyped = release.custom ? 'grace' : 'none';
    const wanted = Object.entries(selector).map(([key, value]) => `${key}=${value}`);
    return {
      stage: 'serving',
      reason: 'SelectorMatchesNothing',
      message: `its selector ${wanted.join(',')} matches no pod of this release, nor any other`,
      remedy: "Make the selector agree with the labels of the workload's pod template.",
      gracePeriod: templated ? mistyped : unmatched,
    };
  }
  // A webhook may add the container that has the port, so only pods can tell.
  if (!selected.some(({ kind }) => kind === 'Pod')) return undefined;
  const containers = selected.flatMap((item) => containersOf(podTemplateOf(item)));
  const names = new Set(containers.flatMap(({ ports = [] }) => ports.flatMap(({ name }) => name ?? [])));
  const ports = object.spec?.ports ?? [];
  const [port, ...more] = ports.filter(({ targetPort }) => typeof targetPort === 'string' && !names.has(targetPort));
  return (
    port && {
      stage: 'serving',
      reason: 'PortMatchesNothing',
      message: `it leads to the port "${port.targetPort}", and none of its pods has one of that name`,
      remedy:
        names.size > 0
          ? `Set targetPort to a number, or one of: ${[...names].join(', ')}.`
          : 'Name the containerPort, or set targetPort to its number.',
      // Charts often keep a port for a sidecar that is switched off.
      gracePeriod: more.length + 1 < ports.length ? 'deadline' : 'none',
    }
  );
}

/** False for a pod that its Deployment is about to replace. */
function stays(pod: KubeObject, live: View): boolean {
  const ownerOf = ({ metadata }: KubeObject, kind: string) => {
    const owner = metadata.ownerReferences?.find((reference) => reference.kind === kind);
    return owner && live.get({ ...owner, namespace: metadata.namespace });
  };
  const set = ownerOf(pod, 'ReplicaSet');
  const owner = set && ownerOf(set, 'Deployment');
  return isActive(pod) && (!owner || currentSet(owner, live) === set);
}
