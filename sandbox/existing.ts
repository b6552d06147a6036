import { writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { execa } from 'execa';
import { UsageError } from '../src/failure/error.js';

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
export async function copyContext(cluster: ExistingCluster, target: string, path: string): Promise<void> {
  const context = cluster.context ? ['--context', cluster.context] : [];
  const view = ['config', 'view', '--minify', '--flatten', '--output=json', '--kubeconfig', cluster.kubeconfig];
  const result = await execa('kubectl', [...view, ...context], { env: { PATH: path }, reject: false });
  if (result.failed)
    throw new UsageError({
      reason: 'SandboxUnusable',
      message: `kubectl cannot read ${cluster.kubeconfig}: ${result.stderr || 'kubectl is not installed'}`,
      remedy: 'Check SHIP_SANDBOX_KUBECONFIG and SHIP_SANDBOX_CONTEXT, and that kubectl is on PATH.',
    });
  const config: Kubeconfig = JSON.parse(result.stdout);
  // A credential plugin keeps its login in the real home.
  for (const { user } of config.users ?? [])
    if (user.exec) user.exec.env = [{ name: 'HOME', value: homedir() }, ...(user.exec.env ?? [])];
  await writeFile(target, JSON.stringify(config), { mode: 0o600 });
}
