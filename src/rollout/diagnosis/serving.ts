import type { EndpointSlice, Pod, Service } from '../../kubernetes/objects/status.js';
import type { View } from '../live.js';
import { SLICES } from '../sources.js';

export type Traffic = {
  services: Service[];
  /** The first Service that selects the pod and does not yet send it requests. */
  awaiting(pod: Pod): Service | undefined;
};

/** Where `pods` stand with the Services that select them. No Services where their endpoints cannot be read. */
export function trafficOf(pods: Pod[], live: View): Traffic {
  const endpoints = new Map<Service, Set<string | undefined>>();
  const awaiting = new Map<Pod, Service>();
  for (const pod of pods) {
    const { namespace, labels, uid } = pod.metadata;
    if (!live.sees(SLICES, namespace)) continue;
    for (const service of live.services(namespace, labels)) {
      const ready = endpoints.get(service) ?? readyPods(live.slices(service));
      endpoints.set(service, ready);
      if (!ready.has(uid) && !awaiting.has(pod)) awaiting.set(pod, service);
    }
  }
  return { services: [...endpoints.keys()], awaiting: (pod) => awaiting.get(pod) };
}

/** The uids of the pods that get requests. */
export function readyPods(slices: EndpointSlice[]): Set<string | undefined> {
  const endpoints = slices.flatMap((slice) => slice.endpoints ?? []);
  return new Set(
    endpoints.filter(({ conditions }) => conditions?.ready !== false).map(({ targetRef }) => targetRef?.uid),
  );
}
