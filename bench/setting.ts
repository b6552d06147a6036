import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { type Files, Repository } from '../sandbox/repository.js';
import type { SandboxFacts } from '../sandbox/sandbox.js';
import type { Cluster } from '../src/kubernetes/cluster.js';
import type { KubeObject } from '../src/kubernetes/objects/object.js';
import { valueAt } from '../src/system/data.js';
import { check } from './measure.js';

export type Setting = { facts: SandboxFacts; cluster: Cluster; rounds: number };

let made = 0;

export async function newNamespace({ facts, cluster }: Setting): Promise<string> {
  const name = `bench${++made}-${facts.id}`;
  await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  await cluster.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace: name } });
  return name;
}

export async function newRepository({ facts }: Setting, files: Files): Promise<Repository> {
  return Repository.create(await mkdtemp(join(facts.dir, 'bench-')), files);
}

export const yamlOf = (objects: readonly object[]) => objects.map((object) => stringify(object)).join('---\n');

/** Three replicas behind a Service, with a ConfigMap, rolled out one pod at a time. */
export function serviceObjects(image: string, { fault = 'none', name = 'app', replicas = 3 } = {}): KubeObject[] {
  const labels = { app: name };
  const container = {
    ...{ name, image, command: ['sh', '/app/serve.sh'] },
    env: [{ name: 'FAULT', value: fault }],
    envFrom: [{ configMapRef: { name } }],
    ports: [{ containerPort: 8080 }],
    readinessProbe: { httpGet: { path: '/', port: 8080 }, periodSeconds: 1 },
  };
  const template = { metadata: { labels }, spec: { containers: [container] } };
  return [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { GREETING: 'hello' } },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name },
      spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] },
    },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name },
      spec: { replicas, selector: { matchLabels: labels }, template },
    },
  ];
}

/** Checks that three pods of `image`, without a fault, are all that the Deployment has. */
export async function checkServing({ cluster }: Setting, namespace: string, image: string, name = 'app') {
  const live = await cluster.get({ apiVersion: 'apps/v1', kind: 'Deployment', namespace, name });
  const container = (...path: (string | number)[]) =>
    valueAt(live, ['spec', 'template', 'spec', 'containers', 0, ...path]);
  check(String(container('image')).startsWith(image), `${namespace} runs ${container('image')}, not ${image}`);
  check(container('env', 0, 'value') === 'none', `${namespace} still has the fault`);
  for (const count of ['updatedReplicas', 'availableReplicas'])
    check(valueAt(live, ['status', count]) === 3, `${count} is not 3 in ${namespace}`);
}
