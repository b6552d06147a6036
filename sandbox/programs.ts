import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import which from 'which';
import { errorCode } from '../src/system/errors.js';

/** Each program's conda-forge package. A line here is all that a new one needs: the tests then install it. */
const PACKAGES = {
  etcd: 'etcd=3.4.16',
  'kube-apiserver': 'kubernetes-server=1.34.3',
  'kube-controller-manager': 'kubernetes-server=1.34.3',
  'kube-scheduler': 'kubernetes-server=1.34.3',
  kubectl: 'kubernetes-client=1.34.3',
  crane: 'crane=0.21.6',
  cosign: 'cosign=3.0.4',
  helm: 'kubernetes-helm=4.2.0',
  kustomize: 'kustomize=5.8.1',
  syft: 'syft=1.44.0',
  gitea: 'gitea=1.25.5',
  actionlint: 'actionlint=1.7.12',
  sops: 'go-sops=3.13.1',
  prometheus: 'prometheus=2.34.0',
  helmfile: 'helmfile=1.5.2',
};

export type Program = keyof typeof PACKAGES;

export const CONTROL_PLANE: Program[] = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const BENCHMARK_ONLY: Program[] = ['helmfile'];
export const CLIENTS = (Object.keys(PACKAGES) as Program[]).filter(
  (name) => ![...CONTROL_PLANE, ...BENCHMARK_ONLY].includes(name),
);

const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'ship-sandbox');
export const installedPrograms = join(
  cache,
  `bin-${createHash('sha256').update(JSON.stringify(PACKAGES)).digest('hex').slice(0, 8)}`,
);

/** The pinned versions come first: an older kubectl, for one, throttles itself. */
export const toolsPath = [installedPrograms, process.env.PATH].join(delimiter);

export function missingPrograms<Name extends string>(names: Name[]): Name[] {
  return names.filter((name) => !which.sync(name, { nothrow: true, path: toolsPath }));
}

/** Installs those of `names` that it has not yet, if micromamba is there. A failure is told, not thrown. */
export async function installPrograms(names: Program[], tell: (line: string) => void): Promise<void> {
  const missing = names.filter((name) => !which.sync(name, { nothrow: true, path: installedPrograms }));
  if (missing.length === 0 || missingPrograms(['micromamba']).length > 0) return;
  tell(`Installing ${missing.join(', ')} from conda-forge into ${cache}`);
  await mkdir(installedPrograms, { recursive: true });
  // Each install has its own folder and is linked in only when complete, so two at once need no lock.
  const folder = await mkdtemp(join(cache, 'install-'));
  const prefix = join(folder, 'prefix');
  const packages = new Set(missing.map((name) => PACKAGES[name]));
  const create = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const { failed, all } = await execa('micromamba', [...create, ...packages], { reject: false, all: true });
  if (failed) tell(`micromamba failed:\n${all.trim().split('\n').slice(-8).join('\n')}`);
  const linked = failed ? [] : await Promise.all(missing.map((name) => link(join(prefix, 'bin', name), name)));
  if (!linked.includes(true)) await rm(folder, { recursive: true, force: true });
}

async function link(target: string, name: string): Promise<boolean> {
  try {
    await symlink(target, join(installedPrograms, name));
    return true;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  }
}
