import { randomBytes } from 'node:crypto';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import type { TestProject } from 'vitest/node';
import { copyContext, existingCluster } from '../../sandbox/existing.js';
import { isolatedEnvironment } from '../../sandbox/isolation.js';

export default async function setup(project: TestProject) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'ship-sandbox-')));
  const id = randomBytes(4).toString('hex');
  const existing = existingCluster(process.env);
  const kubeconfig = join(dir, 'kubeconfig');
  const env = isolatedEnvironment(dir, kubeconfig, process.env.PATH ?? '');
  if (existing) await copyContext(existing, kubeconfig, env.PATH);
  const registry = existing?.registry ?? '';
  const cluster = existing ? 'simulated' : 'none';
  project.provide('sandbox', { id, dir, cluster, kubeconfig, registry, base: `${registry}/busybox:1`, env });
  return async () => {
    if (existing) {
      const { stdout } = await execa('kubectl', ['get', 'namespaces', '--output=name'], { env });
      const ours = stdout.split('\n').filter((name) => name.includes(`-${id}`));
      if (ours.length) await execa('kubectl', ['delete', '--wait=false', ...ours], { env });
    }
    rmSync(dir, { recursive: true, force: true });
  };
}
