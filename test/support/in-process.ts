import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { loadAll } from '../../src/cli/setting.js';
import { deploy } from '../../src/operations/deploy/deploy.js';
import { loadSteps } from '../../src/operations/steps.js';
import { yamlOf } from './releases.js';
import { kubectl, kubectlApply, kubectlGet, scratch, uniqueName } from './sandbox.js';

// The flag --kubeconfig would also change this process's environment.
export async function settingOf({ dir }, { kubeconfig = undefined, ...flags }) {
  const [setting] = await loadAll(undefined, { config: join(dir, 'ship.yaml'), undo: true, ...flags });
  return { ...setting, kubeconfig, connections: undefined };
}

/** A deploy without the cost of a process. `diff` is what a dry run shows for `apply`. */
export async function run(place, { dryRun = false, ...flags } = {}) {
  const setting = await settingOf(place, flags);
  const pipeline = await loadSteps(setting.project);
  const warnings: string[] = [];
  const [{ result }] = await deploy([{ ...setting, steps: pipeline, values: {} }], {
    ...{ dryRun, undo: true },
    signal: new AbortController().signal,
    emit: (event) => event.type === 'warning' && warnings.push(event.text),
  });
  return { ...result, warnings, diff: result.steps.find(({ name }) => name === 'apply')?.details ?? '' };
}

/** Throws the failure, so that a test says why. */
export async function succeed(place, flags = {}) {
  const result = await run(place, flags);
  if (result.failure) throw new Error(JSON.stringify(result.failure));
  return result;
}

/** For `release`: a check that fails while the repository has the file `broken`. */
export const BREAKABLE = { verify: [{ run: ['test', '!', '-e', 'broken'], retries: 0 }] };

export const breakWith = (shop, objects) =>
  shop.publish('Break it', { broken: '', 'deploy/all.yaml': yamlOf(objects) });

export const kubectlWith = (namespace, objects, ...args) =>
  execa('kubectl', [...args, '--namespace', namespace, '--validate=false', '--filename=-'], { input: yamlOf(objects) });

export const service = (name, port = 80) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { ports: [{ name: 'http', port }] },
});

export const secret = (name, stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });

/** A claim that needs no volume until a pod uses it. */
export async function idleClaim(onTestFinished) {
  const name = uniqueName('late');
  const storage = { provisioner: 'kubernetes.io/no-provisioner', volumeBindingMode: 'WaitForFirstConsumer' };
  await kubectlApply([{ apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name }, ...storage }]);
  onTestFinished(async () => void (await kubectl('delete', 'storageclass', name)));
  const spec = { storageClassName: name, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } };
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' }, spec };
}

export function crd(kind, group, properties?, versions = ['v1']) {
  const plural = `${kind.toLowerCase()}s`;
  const spec = properties ? { properties } : { 'x-kubernetes-preserve-unknown-fields': true };
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', ...spec } } } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      ...{ group, scope: 'Namespaced', names: { kind, plural } },
      versions: versions.map((name, index) => ({ name, served: true, storage: index === 0, schema })),
    },
  };
}

/** A kubeconfig for a user who has just `rules`, in one namespace. */
export async function userWith(namespace, rules) {
  const name = uniqueName('user');
  const [apiVersion, metadata] = ['rbac.authorization.k8s.io/v1', { name, namespace }];
  await kubectlApply([
    { apiVersion, kind: 'Role', metadata, rules },
    { apiVersion, kind: 'RoleBinding', metadata, roleRef: { kind: 'Role', name }, subjects: [{ kind: 'User', name }] },
  ]);
  const config = JSON.parse(await kubectl('config', 'view', '--raw', '--minify', '--output=json'));
  config.users[0].user.as = name;
  const file = join(scratch(), 'kubeconfig');
  writeFileSync(file, JSON.stringify(config), { mode: 0o600 });
  return file;
}

export const replicaSetsOf = async ({ namespace }) =>
  (await kubectlGet('replicasets', '--namespace', namespace)).items.map(({ metadata }) => metadata.name).sort();
