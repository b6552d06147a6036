import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../src/kubernetes/client/connect.js';
import { subjectOf } from '../../src/rollout/follow.js';
import { kubectl, scratch, uniqueName } from '../support/sandbox.js';

export function workload(name, { kind = 'Deployment', fault = '', container = {}, pod = {}, spec = {} } = {}) {
  const containers = [
    {
      name: 'app',
      image: 'localhost/app:1',
      env: [{ name: 'FAULT', value: fault }],
      ports: [{ name: 'http', containerPort: 8080 }],
      readinessProbe: { httpGet: { path: '/readyz', port: 'http' }, periodSeconds: 1 },
      ...container,
    },
  ];
  const labels = { app: name };
  const selector = kind === 'Job' ? undefined : { matchLabels: labels };
  return {
    apiVersion: kind === 'Job' ? 'batch/v1' : 'apps/v1',
    kind,
    metadata: { name },
    spec: { selector, template: { metadata: { labels }, spec: { containers, ...pod } }, ...spec },
  };
}

export const serviceFor = (name) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { selector: { app: name }, ports: [{ name: 'web', port: 80, targetPort: 'http' }] },
});

/** A namespace to release into, and the options of `follow` with what it said. */
export async function stage(onTestFinished) {
  const cluster = await connect({ warn() {} });
  onTestFinished(() => cluster.close());
  return placeIn(cluster);
}

export async function placeIn(cluster, labels = undefined) {
  const namespace = uniqueName('rollout');
  await cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } });
  await cluster.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace } });
  const said = { progress: [], warnings: [] };
  const options = {
    deadlineMs: 45_000,
    logWaitMs: 45_000,
    restarts: 2,
    health: [],
    signal: new AbortController().signal,
    progress: (text) => said.progress.push(text),
    warn: (text) => said.warnings.push(text),
  };
  const apply = (...objects) =>
    Promise.all(
      objects.map(async (object) =>
        subjectOf(await cluster.apply({ ...object, metadata: { ...object.metadata, namespace } }), true),
      ),
    );
  const ref = (apiVersion, kind, name) => ({ apiVersion, kind, namespace, name });
  const until = async (apiVersion, kind, name, holds) => {
    while (!holds(await cluster.get(ref(apiVersion, kind, name)))) await sleep(300);
  };
  return { namespace, cluster, said, options, apply, ref, until };
}

/** A connection as an account that a Role allows `rules` and nothing else. */
export async function restricted({ namespace, apply }, rules, onTestFinished) {
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'ci' } };
  await apply(
    {
      ...rbac,
      kind: 'Role',
      rules: rules.map(({ verb, group, resource, subresource }) => ({
        verbs: [verb],
        apiGroups: [group],
        resources: [subresource ? `${resource}/${subresource}` : resource],
      })),
    },
    {
      ...rbac,
      kind: 'RoleBinding',
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'ci' },
      subjects: [{ kind: 'ServiceAccount', name: 'default', namespace }],
    },
  );
  const config = JSON.parse(await kubectl('config', 'view', '--minify', '--flatten', '--output=json'));
  config.users[0].user = { token: await kubectl('create', 'token', 'default', '--namespace', namespace) };
  const kubeconfig = join(scratch(), 'kubeconfig');
  writeFileSync(kubeconfig, JSON.stringify(config));
  const cluster = await connect({ kubeconfig, warn() {} });
  onTestFinished(() => cluster.close());
  return cluster;
}

export const failureOf = (promise) =>
  promise.then(
    () => undefined,
    (error) => error.failure ?? Promise.reject(error),
  );
