import { isDeepStrictEqual } from 'node:util';
import { type KubeObject, keyOf, nameOf, typeOf } from '../kubernetes/objects/object.js';
import { podTemplateOf } from '../kubernetes/objects/pods.js';
import { holds, isActive, type Service, selectorOf, selects } from '../kubernetes/objects/status.js';
import { follow } from '../rollout/follow.js';
import { PODS } from '../rollout/sources.js';
import type { Subject } from '../rollout/verdict.js';
import { watchUntil } from '../rollout/watch.js';
import type { Change } from './change.js';
import type { Target } from './target.js';

/** A Service whose new selector leads only to pods that `workloads` have yet to start. */
export type Switch = { service: Change; workloads: Change[] };

const leadsTo = (service: KubeObject | undefined, workload: KubeObject | undefined) => {
  const selector = service && selectorOf(service as Service);
  return Boolean(selector && workload && selects(selector, podTemplateOf(workload)?.metadata?.labels));
};

/** Pods may need a headless Service to become ready, so that never waits for them. */
export function findSwitches(changes: readonly Change[]): Switch[] {
  return changes.flatMap((service) => {
    const { before, object, namespace } = service;
    if (typeOf(service) !== 'Service' || !before || (before as Service).spec?.clusterIP === 'None') return [];
    if (isDeepStrictEqual(selectorOf(before as Service), selectorOf((object ?? before) as Service))) return [];
    const workloads = changes.filter((one) => one.namespace === namespace && leadsTo(object, one.object));
    return workloads.length > 0 && !workloads.some((one) => leadsTo(object, one.before)) ? { service, workloads } : [];
  });
}

/** Resolves when the Service has more to gain from its new selector than to lose. `written` are the release's writes so far. */
export async function untilSwitchable(
  { service, workloads }: Switch,
  written: Subject[],
  target: Target,
): Promise<void> {
  const { cluster, deadlineMs } = target;
  const { namespace, before, object } = service;
  const keys = new Set(workloads.map(keyOf));
  const stop = new AbortController();
  const options = { ...target, signal: AbortSignal.any([target.signal, stop.signal]), warn() {} };
  target.progress(`${nameOf(service)} keeps its selector until the new pods are ready`);
  const firstReady = () =>
    watchUntil(cluster, [{ ...PODS, namespace }], options, (live, since) => () => {
      const pods = live.view(() => {}).selected(namespace, selectorOf(object as Service) ?? {});
      return pods.some((pod) => isActive(pod) && holds(pod, 'Ready'))
        ? { result: [] }
        : { wakeAt: since + deadlineMs * 2 };
    });
  // Where each new pod takes one from the old selector, there is no waiting for all of them.
  const drains = workloads.some((one) => leadsTo(before, one.before) && !leadsTo(before, one.object));
  const rolledOut = follow(
    cluster,
    written.filter((subject) => keys.has(keyOf(subject))),
    options,
  );
  await Promise.race([rolledOut, ...(drains ? [firstReady()] : [])]).finally(() => stop.abort());
}
