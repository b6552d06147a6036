import { stringify } from 'yaml';
import { repository } from './repository.js';
import { kubectlGet, sandbox, uniqueName } from './sandbox.js';
import { ship } from './ship.js';

export const JSON_OUTPUT = ['--output', 'json'];

/** Runs ship, and resolves to its JSON document with the exit code and the progress beside it. */
export async function shipJson(place, ...args) {
  const { exitCode, json, stderr } = await ship(place, [...args, ...JSON_OUTPUT]);
  return { ...json, exitCode, stderr };
}

export const statusOf = ({ steps }, name) => steps.find((step) => step.name === name)?.status;
export const changesOf = ({ changes }) => changes.map(({ action, kind, name }) => `${action} ${kind}/${name}`).sort();
export const yamlOf = (objects) => objects.map((object) => stringify(object, { version: '1.1' })).join('---\n');

/** Their uids. */
export const readyPods = async ({ namespace }) =>
  (await kubectlGet('pods', '--namespace', namespace)).items
    .filter(({ metadata, status }) => !metadata.deletionTimestamp && status.containerStatuses?.[0].ready)
    .map(({ metadata }) => metadata.uid)
    .sort();

export const configMap = (name, data = { key: 'value' }) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data,
});

export function podTemplate(name, container = {}, spec = {}) {
  const containers = [{ name: 'main', image: sandbox.base, command: ['sleep', '3600'], ...container }];
  return { metadata: { labels: { app: name } }, spec: { terminationGracePeriodSeconds: 1, containers, ...spec } };
}

export function deployment(name, container = {}, spec = {}) {
  // Without a probe, a pod is watched for a moment before it counts as up.
  const readinessProbe = { exec: { command: ['true'] }, periodSeconds: 1 };
  const template = podTemplate(name, { readinessProbe, ...container });
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { selector: { matchLabels: { app: name } }, template, ...spec },
  };
}

export function job(name, container = {}) {
  const template = podTemplate(name, { command: ['true'], ...container }, { restartPolicy: 'Never' });
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: { name }, spec: { backoffLimit: 0, template } };
}

export const fault = (value) => ({ env: [{ name: 'FAULT', value }] });

/** A pushed repository that deploys `objects` as they are, with no image of its own. */
export async function release(
  objects,
  { namespace = uniqueName('release'), name = 'shop', files = {}, ...environment } = {},
) {
  const test = { namespace, manifests: 'deploy', soak: 0, deadline: '60s', ...environment };
  const git = await repository({
    'ship.yaml': stringify({ name, environments: { test } }),
    'deploy/all.yaml': yamlOf(objects),
    ...files,
  });
  return Object.assign(git, {
    namespace,
    /** Commits and pushes other objects in their place. */
    change: (next) => git.publish('Change the manifests', { 'deploy/all.yaml': yamlOf(next) }),
    get: (...what) => kubectlGet(...what, '--namespace', namespace),
    history: async () =>
      JSON.parse((await kubectlGet(`configmap/ship.${name}`, '--namespace', namespace)).data.history),
  });
}
