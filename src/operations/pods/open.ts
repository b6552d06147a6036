import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import type { Cluster } from '../../kubernetes/cluster.js';
import { nameOf } from '../../kubernetes/objects/object.js';
import { containersOf, podTemplateOf } from '../../kubernetes/objects/pods.js';
import { type Pod, type Service, selectorOf } from '../../kubernetes/objects/status.js';
import { errorCode, failureOf, ShipError, usage } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import type { ReadContext } from '../../tasks/context.js';
import { releaseObjectsOf } from '../../tasks/release-objects.js';
import { findPods, isService, listPods, podsBehind, readyPod } from '../inspect/pods.js';
import { findTargets, type Target } from '../inspect/targets.js';

/** `remote` is a number or a name. */
export type Ports = { local?: number; remote?: string };

/** The document of `ship open --output json`. */
export type Opened = { object: string; namespace?: string; port: number; localPort: number; url: string };

const LOOPBACK = '127.0.0.1';
// A browser opens several connections at once.
const CHOICE_LASTS_MS = 1000;
const LINGER_MS = 5000;

type Port = { name?: string; port: number; inPod: number | string };

/** Where the next connection goes. It is looked up afresh, so that the address outlives a rollout. */
export async function findRoute(targets: Target[], remote: string | undefined, context: ReadContext) {
  const { name: environment } = context.project.environment;
  const cluster = await context.cluster();
  const service = targets.every(isService) ? await serviceOf(targets, context) : undefined;
  const object = nameOf(service ?? targets[0] ?? { apiVersion: '', kind: '', name: '' });
  const pods = service ? podsBehind(service) : await findPods(targets, context);
  const choose = async () => readyPod(await listPods(pods, cluster, context), targets, object, environment);
  const first = await choose();

  const offered = service
    ? (service.spec?.ports ?? [])
        .filter(isTcp)
        .map(({ name, port = 0, targetPort }) => ({ name, port, inPod: targetPort ?? port }))
    : portsOf(first);
  // A pod may listen on a port that it does not declare.
  const undeclared = !service && Number(remote) > 0 ? { port: Number(remote), inPod: Number(remote) } : undefined;
  const port: Port | undefined = remote
    ? (offered.find(({ name, port }) => name === remote || String(port) === remote) ?? undeclared)
    : (offered.find(({ name }) => name === 'http') ?? offered[0]);
  if (!port) {
    const known = offered.map(({ name, port }) => (name ? `${port} (${name})` : String(port)));
    const remedy = known.length > 0 ? `It has ${known.join(', ')}.` : 'Give one, as with --port 8080:8080';
    throw usage(`${object} has no TCP port${remote ? ` ${remote}` : ''}`, remedy);
  }
  const inPod = (pod: Pod) => {
    const number =
      typeof port.inPod === 'number' ? port.inPod : portsOf(pod).find(({ name }) => name === port.inPod)?.port;
    if (number) return { namespace: pod.metadata.namespace ?? '', name: pod.metadata.name, port: number };
    const message = `${nameOf(pod)} has no port named ${port.inPod}`;
    throw new ShipError({ reason: 'NoPort', object, message, remedy: "Correct the Service's targetPort." });
  };
  let last = { at: performance.now(), pod: Promise.resolve(first) };
  const next = async () => {
    if (performance.now() - last.at > CHOICE_LASTS_MS) last = { at: performance.now(), pod: choose() };
    return inPod(await last.pod);
  };
  return { object, namespace: first.metadata.namespace, port, next };
}

const isTcp = ({ protocol = 'TCP' }: { protocol?: string }) => protocol === 'TCP';

const portsOf = (pod: Pod): Port[] =>
  containersOf(podTemplateOf(pod))
    .flatMap(({ ports = [] }) => ports.filter(isTcp))
    .map(({ name, containerPort: port = 0 }) => ({ name, port, inPod: port }));

async function serviceOf(targets: Target[], context: ReadContext): Promise<Service> {
  const { name: environment, release } = context.project.environment;
  const cluster = await context.cluster();
  const refs =
    targets.length > 0
      ? await findTargets(cluster, await context.namespace(), targets, context)
      : (await releaseObjectsOf(context)).subjects.filter(isService);
  const found: (Service | undefined)[] = await Promise.all(refs.map((ref) => cluster.get(ref, context)));
  const all = found.filter((service) => service !== undefined).filter(selectorOf);
  // A headless one usually stands beside the one that clients use.
  const usual = all.filter(({ spec }) => spec?.clusterIP !== 'None');
  const [one, other] = usual.length > 0 ? usual : all;
  if (one && !other) return one;
  const what = targets[0] ? nameOf(targets[0]) : `${release} in ${environment}`;
  throw one
    ? usage(
        `${what} has several Services: ${someOf(all.map(nameOf), 10)}`,
        `Name one, as in: ship open ${environment} ${nameOf(one)}`,
      )
    : usage(
        `${what} has no Service that selects pods`,
        `Deploy it first, or name a workload: ship open ${environment} Deployment/NAME`,
      );
}

/** Listens until the process ends. Without `local`, on the same number (8080 for 80) where that is free, and otherwise on any. */
export async function listen(
  { object, namespace, port, next }: Awaited<ReturnType<typeof findRoute>>,
  local: number | undefined,
  { cluster, warn }: { cluster: Cluster; warn(message: string): void },
): Promise<Opened> {
  // A missing right shows now, and not in the browser.
  (await cluster.forward(await next())).destroy();

  async function relay(client: Socket): Promise<void> {
    const fail = (error: unknown) => {
      warn(`a connection failed: ${failureOf(error).message}`);
      client.destroy();
    };
    client.on('error', () => {});
    const pod = await next()
      .then((to) => cluster.forward(to))
      .catch(fail);
    if (!pod) return;
    if (pod.errored) return fail(pod.errored);
    if (client.destroyed) return void pod.destroy();
    client.on('close', () => pod.destroy());
    // The protocol cannot pass on that the client has sent all. It may still wait for its answer, or be gone.
    client.on('end', () => client.setTimeout(LINGER_MS, () => client.destroy()));
    client.pipe(pod.on('error', fail)).pipe(client);
  }

  const server = createServer({ allowHalfOpen: true }, relay);
  const bind = (number: number) => once(server.listen(number, LOOPBACK), 'listening');
  await bind(local ?? (port.port < 1024 ? port.port + 8000 : port.port)).catch((error: unknown) => {
    if (local === undefined) return bind(0);
    throw usage(
      `port ${local} of ${LOOPBACK} cannot be used (${errorCode(error)})`,
      'Choose another, or leave out --port.',
    );
  });
  const { port: localPort } = server.address() as AddressInfo;
  const scheme = port.port === 443 || port.name === 'https' ? 'https' : 'http';
  return { object, namespace, port: port.port, localPort, url: `${scheme}://${LOOPBACK}:${localPort}` };
}
