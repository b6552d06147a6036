import { writeFile } from 'node:fs/promises';
import { execa } from 'execa';
import { UsageError } from '../src/system/errors.js';
import { baseImageIn, hasBaseImage, seedBaseImage } from './base-image.js';

export type ExistingCluster = { kubeconfig: string; context?: string; registry: string; base?: string };

type Kubeconfig = { users?: { user: { exec?: { env?: { name: string; value: string }[] | null } } }[] };

/** The cluster that the SHIP_SANDBOX variables name. KUBECONFIG is never a fallback: it may be production. */
export function existingCluster(env: NodeJS.ProcessEnv): ExistingCluster | undefined {
  const { SHIP_SANDBOX_KUBECONFIG: kubeconfig, SHIP_SANDBOX_REGISTRY: registry } = env;
  const { SHIP_SANDBOX_CONTEXT: context, SHIP_SANDBOX_BASE: base } = env;
  if (kubeconfig && registry) return { kubeconfig, registry, context: context || undefined, base: base || undefined };
  if (!kubeconfig && !registry && !context) return undefined;
  throw new UsageError({
    reason: 'SandboxIncomplete',
    message: `${kubeconfig ? 'SHIP_SANDBOX_REGISTRY' : 'SHIP_SANDBOX_KUBECONFIG'} is not set`,
    remedy: 'An existing cluster needs SHIP_SANDBOX_KUBECONFIG and SHIP_SANDBOX_REGISTRY. See docs/sandbox.md.',
  });
}

/** Copies the one context to `target`, so that nothing can reach the file's other clusters or write to it. */
export async function copyContext(cluster: ExistingCluster, target: string, home: string): Promise<void> {
  const context = cluster.context ? ['--context', cluster.context] : [];
  const view = ['config', 'view', '--minify', '--flatten', '--output=json', '--kubeconfig', cluster.kubeconfig];
  const result = await execa('kubectl', [...view, ...context], { reject: false });
  if (result.failed)
    throw new UsageError({
      reason: 'SandboxUnusable',
      message: `kubectl cannot read ${cluster.kubeconfig}: ${result.stderr || 'kubectl is not installed'}`,
      remedy: 'Check SHIP_SANDBOX_KUBECONFIG and SHIP_SANDBOX_CONTEXT, and that kubectl is on PATH.',
    });
  const config: Kubeconfig = JSON.parse(result.stdout);
  // A credential plugin keeps its login in the real home.
  for (const { user } of config.users ?? [])
    if (user.exec) user.exec.env = [{ name: 'HOME', value: home }, ...(user.exec.env ?? [])];
  await writeFile(target, JSON.stringify(config), { mode: 0o600 });
}

/** Whether containers really run there. Also the first proof that the cluster answers. */
export async function nodeKind(): Promise<'simulated' | 'real'> {
  const runtimes = '--output=jsonpath={.items[*].status.nodeInfo.containerRuntimeVersion}';
  const result = await execa('kubectl', ['get', 'nodes', runtimes, '--request-timeout=15s'], { reject: false });
  if (result.failed)
    throw new UsageError({
      reason: 'SandboxUnusable',
      message: `the cluster does not list its nodes: ${result.stderr.split('\n').at(-1)}`,
      remedy: 'Start that cluster, or unset the SHIP_SANDBOX variables to have one started.',
    });
  return result.stdout.split(' ').every((runtime) => /^(simulated:|$)/.test(runtime)) ? 'simulated' : 'real';
}

/** The base image for the test application. One that is there is never overwritten. */
export async function baseImageOf({ base, registry }: ExistingCluster, node: 'simulated' | 'real'): Promise<string> {
  if (base) return base;
  const unusable = (message: string, remedy: string) => new UsageError({ reason: 'SandboxUnusable', message, remedy });
  const present = await hasBaseImage(registry).catch((error: Error) => {
    throw unusable(
      `cannot read the registry ${registry}: ${error.cause ?? error.message}`,
      'SHIP_SANDBOX_REGISTRY is localhost:PORT, of a registry with plain HTTP and no login.',
    );
  });
  if (!present && node === 'real')
    throw unusable(
      `${baseImageIn(registry)} does not exist`,
      'Push a busybox image there, or name one in SHIP_SANDBOX_BASE.',
    );
  if (!present) await seedBaseImage(registry);
  return baseImageIn(registry);
}

/** Deletes the namespaces whose names carry this run's id. */
export async function deleteNamespaces(id: string): Promise<void> {
  const kubectl = (...args: string[]) => execa('kubectl', [...args, '--request-timeout=15s'], { reject: false });
  const { stdout } = await kubectl('get', 'namespaces', '--output=name');
  const ours = stdout.split('\n').filter((name) => name.includes(`-${id}`));
  if (ours.length > 0) await kubectl('delete', '--wait=false', ...ours);
}
