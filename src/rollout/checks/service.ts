import type { Access, ClusterReader } from '../../kubernetes/cluster.js';
import { nameOf, refOf } from '../../kubernetes/objects/object.js';
import { containersOf } from '../../kubernetes/objects/pods.js';
import {
  hasEnded,
  holds,
  isActive,
  isStopping,
  type Pod,
  type Service,
  selectorOf,
} from '../../kubernetes/objects/status.js';
import { ShipError, Unseen } from '../../system/errors.js';
import { chooseFrom } from '../../system/nearest.js';
import { readyPods } from '../diagnosis/serving.js';
import { PODS, SLICES } from '../sources.js';
import { watchUntil } from '../watch.js';

export type Target = { kind: 'Service' | 'Pod'; namespace: string; name: string; port?: number | string };

/** Where to send a request: through the API server's proxy, or by port forwarding. Either may be impossible. */
export type Routes = { proxied?: Target; forwarded?: Target & { port: number } };

/** Any one of these lets ship ask a Service's pods. */
export const accessToAsk = (namespace: string): Access[] =>
  ['services/proxy', 'pods/proxy', 'pods/portforward'].map((path) => {
    const [resource = '', subresource] = path.split('/');
    return { verb: 'get', group: '', resource, subresource, namespace };
  });

export type Release = {
  namespace: string;
  /** The uids of the pods that the rollout proved. */
  pods: ReadonlySet<string>;
  /** A canary's pod, which alone is to be asked, whether or not the Service selects it yet. */
  canary?: Pod;
  deadlineMs: number;
  signal: AbortSignal;
};

/** Where to send a request for a Service so that no old pod answers it. The Service's proxy picks any endpoint. */
export async function routesTo(
  cluster: ClusterReader,
  check: { service: string; port?: number | string },
  release: Release,
): Promise<Routes> {
  const { namespace, signal } = release;
  const name = check.service;
  const [service, denied] = await Promise.all([
    cluster.get({ apiVersion: 'v1', kind: 'Service', namespace, name }, { signal }) as Promise<Service | undefined>,
    cluster.denied(accessToAsk(namespace), { signal }),
  ]);
  const may = (path: string) => !denied.some(({ resource, subresource }) => `${resource}/${subresource}` === path);
  const fail = (reason: string, message: string, remedy: string) =>
    new ShipError({ reason, object: `Service/${name}`, message, remedy });
  if (!service) throw fail('NotFound', `there is no such Service in ${namespace}`, "Correct the check's service.");
  const ports = service.spec?.ports ?? [];
  const port = ports.find(
    ({ name, port }) => check.port === undefined || [name, String(port)].includes(String(check.port)),
  );
  if (!port) {
    const known = ports.flatMap(({ name, port }) => (name ? [name, String(port)] : [String(port)]));
    throw fail('NotFound', `the Service has no port ${check.port ?? 'at all'}`, chooseFrom(String(check.port), known));
  }

  if (release.canary) {
    const number = portOn(release.canary, port.targetPort ?? port.port);
    if (!number) throw fail('NotFound', `the canary has no port ${port.targetPort}`, 'Name the containerPort.');
    const pod = { kind: 'Pod' as const, namespace, name: release.canary.metadata.name, port: number };
    return { proxied: may('pods/proxy') ? pod : undefined, forwarded: may('pods/portforward') ? pod : undefined };
  }

  const selector = Object.entries(selectorOf(service) ?? {}).map(([key, value]) => `${key}=${value}`);
  const query = { apiVersion: 'v1', kind: 'Pod', namespace, labelSelector: selector.join(',') };
  const pods = ((selector.length > 0 ? await cluster.list(query, { signal }) : []) as Pod[]).filter(
    (pod) => !hasEnded(pod),
  );
  const proven = pods.filter((pod) => release.pods.has(pod.metadata.uid ?? '') && isActive(pod) && holds(pod, 'Ready'));
  const [direct] = proven.flatMap((pod): NonNullable<Routes['forwarded']>[] => {
    const number = portOn(pod, port.targetPort ?? port.port);
    return number ? [{ kind: 'Pod', namespace, name: pod.metadata.name, port: number }] : [];
  });
  const forwarded = may('pods/portforward') ? direct : undefined;
  if (direct && may('pods/proxy') && (proven.length < pods.length || !may('services/proxy')))
    return { proxied: direct, forwarded };
  const stopping = pods.filter(isStopping);
  if (!may('services/proxy') || (forwarded && stopping.length > 0)) return { forwarded };
  if (stopping.length > 0) await unlisted(cluster, service, stopping, release);
  return { proxied: { kind: 'Service', namespace, name, port: port.name || port.port }, forwarded };
}

function portOn(pod: Pod, target: number | string | undefined): number | undefined {
  if (typeof target !== 'string') return target;
  const ports = containersOf(pod).flatMap((container) => container.ports ?? []);
  return ports.find(({ name }) => name === target)?.containerPort;
}

/** Resolves when the Service sends nothing to `stopping`; where its endpoints cannot be read, when they are gone. */
function unlisted(cluster: ClusterReader, service: Service, stopping: Pod[], release: Release): Promise<void> {
  const { namespace, deadlineMs, signal } = release;
  const feeds = [SLICES, PODS].map((source) => ({ ...source, namespace }));
  return watchUntil(cluster, feeds, { deadlineMs, signal, warn() {} }, (live, since) => {
    const view = live.view(() => {});
    return (now) => {
      const ready = view.sees(SLICES, namespace) ? readyPods(view.slices(service)) : undefined;
      const left = stopping.find((pod) => {
        const { uid } = pod.metadata;
        return ready ? ready.has(uid) : view.get(refOf(pod))?.metadata.uid === uid;
      });
      if (!left) return { result: undefined };
      if (now < since + deadlineMs) return { wakeAt: since + deadlineMs };
      throw new Unseen({
        reason: 'DeadlineExceeded',
        object: nameOf(service),
        message: `the old ${nameOf(left)} could still answer for the Service`,
        remedy: 'Grant "get" on pods/proxy, so that ship can ask a new pod directly.',
      });
    };
  });
}
