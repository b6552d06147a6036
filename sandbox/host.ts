// The process that owns a sandbox. It has its own session, so it outlives a parent that is killed, sees the channel
// close, and cleans up. It also keeps the node and the registry answering while the parent is busy.
import { rm } from 'node:fs/promises';
import { failureOf } from '../src/system/errors.js';
import { baseImageIn, seedBaseImage } from './base-image.js';
import { type ControlPlane, startControlPlane } from './control-plane.js';
import { closeDaemons, Daemon } from './daemon.js';
import { baseImageOf, copyContext, deleteNamespaces, nodeKind } from './existing.js';
import { freePorts } from './listen.js';
import type { Order, Reply, Started } from './orders.js';
import { missingPrograms } from './programs.js';
import { startRegistry } from './registry/server.js';

const order: Order = JSON.parse(process.argv[2] ?? '');
let controlPlane: ControlPlane | undefined;
let closing: Promise<never> | undefined;

async function start(): Promise<Started> {
  if (typeof order.cluster === 'object') {
    await copyContext(order.cluster, order.kubeconfig, order.home);
    const cluster = await nodeKind();
    return { cluster, registry: order.cluster.registry, base: await baseImageOf(order.cluster, cluster) };
  }
  const useCrane = order.cluster === 'own' && missingPrograms(['crane']).length === 0;
  const registry = useCrane ? await startCrane() : (await startRegistry()).host;
  await seedBaseImage(registry);
  if (order.cluster === 'own') controlPlane = await startControlPlane(order.dir, order.kubeconfig, registry);
  return { cluster: controlPlane ? 'simulated' : 'none', registry, base: baseImageIn(registry) };
}

async function startCrane(): Promise<string> {
  const { port } = await freePorts('port');
  const crane = new Daemon(order.dir, 'crane', ['registry', 'serve', `--address=127.0.0.1:${port}`]);
  await crane.until(async () => (await fetch(`http://127.0.0.1:${port}/v2/`)).ok);
  return `localhost:${port}`;
}

async function restartApiServer(): Promise<void> {
  if (!controlPlane) throw new Error('only a cluster that the sandbox started can be restarted');
  await controlPlane.restartApiServer();
}

async function close(): Promise<never> {
  try {
    await closeDaemons();
    if (typeof order.cluster === 'object') await deleteNamespaces(order.id);
    await rm(order.dir, { recursive: true, force: true, maxRetries: 5 });
  } finally {
    process.exit();
  }
}

async function reply(work: Promise<unknown>): Promise<void> {
  const message: Reply<unknown> = await work.then(
    (value) => ({ value }),
    (error) => ({ failure: failureOf(error) }),
  );
  if (process.connected) process.send?.(message);
}

for (const event of ['disconnect', 'SIGINT', 'SIGTERM', 'SIGHUP', 'uncaughtException'])
  process.on(event, (cause) => {
    if (cause instanceof Error && !closing) console.error('The sandbox stops:', cause);
    closing ??= close();
  });
process.on('message', () => reply(restartApiServer()));
if (process.connected) await reply(start());
else await close();
