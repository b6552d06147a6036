import { type ChildProcess, fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { ShipError } from '../src/system/errors.js';
import { existingCluster } from './existing.js';
import { isolatedEnvironment, type Variables } from './isolation.js';
import type { Order, Reply, Started } from './orders.js';
import { CONTROL_PLANE, installPrograms, missingPrograms, type Program, toolsPath } from './programs.js';

export type SandboxFacts = Started & {
  /** Namespaces with `-ID` in their names are deleted with the sandbox, also on an existing cluster. */
  id: string;
  /** Removed with the sandbox. */
  dir: string;
  kubeconfig: string;
  env: Variables;
};

export type Sandbox = {
  facts: SandboxFacts;
  /** Kills the API server and resolves when a new one is ready, with the same address and data. */
  restartApiServer(): Promise<void>;
  close(): Promise<void>;
};

const CLUSTER_PROGRAMS: Program[] = [...CONTROL_PLANE, 'kubectl'];

export const INSTALL_REMEDY = 'With micromamba on PATH, the sandbox installs what it lacks from conda-forge.';
export const CLUSTER_REMEDY = `${INSTALL_REMEDY} Or set SHIP_SANDBOX_KUBECONFIG and SHIP_SANDBOX_REGISTRY to use a cluster such as kind. See docs/sandbox.md.`;

/** The cluster that the environment names, else a new one, else, outside CI, a registry alone. */
export async function openSandbox(clients: Program[], tell: (line: string) => void): Promise<Sandbox> {
  const existing = existingCluster(process.env);
  await installPrograms(existing ? ['kubectl'] : CLUSTER_PROGRAMS, tell);
  await installPrograms(clients, tell);
  if (existing) return startSandbox(existing);
  const missing = missingPrograms(CLUSTER_PROGRAMS);
  if (missing.length === 0) return startSandbox('own');
  if (!process.env.CI || process.env.CI === 'false') return startSandbox('none');
  const message = `CI is set, and there is no cluster without ${missing.join(', ')}`;
  throw new ShipError({ reason: 'ClusterMissing', message, remedy: CLUSTER_REMEDY });
}

/** Starts a sandbox from the programs that are installed. It ends with this process, however that ends. */
export async function startSandbox(cluster: Order['cluster']): Promise<Sandbox> {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'ship-sandbox-')));
  const place = { id: randomBytes(4).toString('hex'), dir, kubeconfig: join(dir, 'kubeconfig') };
  const env = isolatedEnvironment(dir, place.kubeconfig, toolsPath);
  const order: Order = { ...place, home: homedir(), cluster };
  const host = fork(fileURLToPath(new URL('host.ts', import.meta.url)), [JSON.stringify(order)], {
    execArgv: ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href],
    env,
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const ended = once(host, 'exit').then(([, signal]) => sweep(host, signal, dir));
  const close = () => {
    if (host.connected) host.disconnect();
    return ended;
  };
  const reply = async <Value>(): Promise<Value> => {
    const [message]: Reply<Value>[] = await Promise.race([once(host, 'message'), ended.then(() => [])]);
    if (message && !('failure' in message)) return message.value;
    await close();
    throw new ShipError(message?.failure ?? { reason: 'SandboxFailed', message: 'the sandbox ended unexpectedly' });
  };
  const facts = { ...place, ...(await reply<Started>()), env };
  const restartApiServer = () => {
    host.send('restart');
    return reply<void>();
  };
  return { facts, restartApiServer, close };
}

/** Cleans up for a host that was itself killed. Its programs are in its process group. */
function sweep(host: ChildProcess, signal: string | null, dir: string): void {
  try {
    if (signal && host.pid) process.kill(-host.pid, 'SIGKILL');
  } catch {
    // It had none.
  }
  rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
}
