import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadProject } from '../../../src/config/load.js';
import { canaryOf, podsAt } from '../../../src/delivery/canary/objects.js';
import { obstacleOf } from '../../../src/delivery/canary/obstacles.js';
import { labelsToWithhold } from '../../../src/delivery/canary/plan.js';
import { lackOfRoom } from '../../../src/delivery/canary/quota.js';
import { refOf } from '../../../src/kubernetes/objects/object.js';
import { workloadsOf } from '../../../src/lint/capacity/workload.js';
import { referencesOf } from '../../../src/manifests/checksum.js';
import { completeSteps, loadSteps } from '../../../src/operations/steps.js';
import { configMap, deployment, job } from '../../support/releases.js';
import { scratch } from '../../support/sandbox.js';

const object = (kind, name, spec = {}, apiVersion = 'v1') => ({ apiVersion, kind, metadata: { name }, spec });
const service = (targetPort, selector = { app: 'shop' }, name = 'shop') =>
  object('Service', name, { selector, ports: [{ port: 80, targetPort }] });
const claim = (mode) => object('PersistentVolumeClaim', 'data', { accessModes: [mode] });
const mounted = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
const repelling = (app) => ({
  affinity: {
    podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector: { matchLabels: { app } } }] },
  },
});
const hook = (events) => ({
  ...job('migrate'),
  metadata: { name: 'migrate', annotations: { 'helm.sh/hook': events } },
});
const quota = (hard, key = 'pods') => ({
  ...object('ResourceQuota', 'pods', { hard: { [key]: hard } }),
  status: { used: { [key]: '2' } },
});

test.for([
  ['nothing special', {}, undefined],
  ['Recreate', { spec: { strategy: { type: 'Recreate' } } }, 'Recreate'],
  ['a volume for one node', { pod: mounted, around: [claim('ReadWriteOnce')] }, 'only one pod or node'],
  ['a volume for many', { pod: mounted, around: [claim('ReadWriteMany')] }, undefined],
  ['a new volume', { pod: mounted }, 'is not there yet'],
  ['a host port', { container: { ports: [{ containerPort: 80, hostPort: 80 }] } }, 'host ports'],
  ['anti-affinity to itself', { pod: repelling('shop') }, 'anti-affinity'],
  ['anti-affinity to others', { pod: repelling('cart') }, undefined],
  ['a Service with another port', { around: [service(80)], updated: [service(81)] }, 'Service/shop gets another'],
  ['a Service that routes as before', { around: [service(80)], updated: [service(undefined)] }, undefined],
  ['a hook before the upgrade', { created: [hook('pre-upgrade')] }, 'the hook Job/migrate'],
  ['a hook after it', { created: [hook('post-upgrade')] }, undefined],
  [
    'a new account',
    { pod: { serviceAccountName: 'own' }, created: [object('ServiceAccount', 'own')] },
    'ServiceAccount/own',
  ],
  [
    'a new Service that it names',
    { container: { args: ['redis://cache:6379'] }, created: [service(80, { app: 'cache' }, 'cache')] },
    'Service/cache',
  ],
  ['a new Service that it does not', { created: [service(80, { app: 'cache' }, 'cache')] }, undefined],
  [
    'a Secret that a controller makes',
    {
      container: { envFrom: [{ secretRef: { name: 'keys' } }] },
      updated: [object('SealedSecret', 'keys', {}, 'bitnami.com/v1alpha1')],
    },
    'SealedSecret/keys',
  ],
  ['a quota for it, but not for the rollout too', { around: [quota('3')] }, 'allows 3 of pods'],
  ['a quota for both', { around: [quota('4')] }, undefined],
  [
    'a quota that its earlier canary fills',
    { around: [quota('3')], standing: [deployment('shop-canary', {}, { replicas: 1 })] },
    undefined,
  ],
  ['no room for a copy', { around: [quota('2', 'configmaps')], copies: [configMap('a')] }, 'allows 2 of configmaps'],
  ['room for a copy', { around: [quota('3', 'count/configmaps')], copies: [configMap('a')] }, undefined],
  [
    'no room for a copy and a new ConfigMap',
    { around: [quota('3', 'count/configmaps')], copies: [configMap('a')], created: [configMap('b')] },
    'needs 4',
  ],
  ['a full quota, and nothing to copy', { around: [quota('2', 'configmaps')] }, undefined],
  ['no room for a Deployment', { around: [quota('2', 'count/deployments.apps')] }, 'count/deployments.apps'],
  ['no room for its ReplicaSets', { around: [quota('4', 'count/replicasets.apps')] }, 'count/replicasets.apps'],
] as [string, Record<string, never>, string][])('a Deployment with %s', ([, given, expected]) => {
  const { spec, pod, container, around = [], created = [], updated = [], copies = [], standing } = given;
  const live = deployment('shop', container, { replicas: 2, ...Object(spec) });
  Object.assign(live.spec.template.spec, pod);
  const as = (action) => (one) => ({ ...refOf(one), action, object: one });
  const changes = [...created.map(as('create')), ...updated.map(as('update'))];
  const [workload] = workloadsOf([live], 'home');
  const situation = { workload, live, around, changes, objects: [...created, ...updated] };
  const obstacle = obstacleOf(situation) ?? lackOfRoom([{ ...situation, pods: 1, copies }], standing);
  expect(obstacle).toEqual(expected && expect.stringContaining(expected));
});

test('a canary reads copies of what changed, and the rest as it is', () => {
  const env = [{ name: 'KEY', valueFrom: { configMapKeyRef: { name: 'changed', key: 'key' } } }];
  const wanted = deployment('shop', { env, envFrom: [{ secretRef: { name: 'changed' } }] });
  const sources = [{ configMap: { name: 'projected' } }, { configMap: { name: 'same' } }];
  wanted.spec.template.spec.volumes = [{ name: 'all', projected: { sources } }];
  const canary = canaryOf(wanted, [configMap('changed'), configMap('projected')], { namespace: 'home', name: 'shop' });
  expect(referencesOf(canary)).toEqual([
    'ConfigMap/changed-canary',
    'ConfigMap/projected-canary',
    'ConfigMap/same',
    'Secret/changed',
  ]);
  expect(referencesOf(wanted)).toContain('ConfigMap/changed');
  expect([1, 9, '1%', '25%', '100%'].map((pods) => podsAt({ pods, forMs: 0 }, 5))).toEqual([1, 5, 1, 2, 5]);
});

test('a label that a network policy goes by is not withheld', () => {
  const policy = object('NetworkPolicy', 'db', { podSelector: { matchLabels: { app: 'shop' } } });
  const withheld = (selector) => labelsToWithhold(deployment('shop'), [service(80, selector)], [policy]);
  expect([withheld({ app: 'shop', tier: 'web' }), withheld({ app: 'shop' })]).toEqual([['tier'], undefined]);
});

function load(settings, steps = []) {
  const dir = scratch();
  const test = { manifests: 'deploy', pipeline: 'pipeline.yaml', ...settings };
  writeFileSync(join(dir, 'pipeline.yaml'), stringify({ extends: 'default', steps }));
  writeFileSync(join(dir, 'migrate.yaml'), stringify(job('migrate')));
  writeFileSync(join(dir, 'ship.yaml'), stringify({ name: 'shop', environments: { test } }));
  return loadProject({ config: join(dir, 'ship.yaml') });
}

test.for([
  [{ delivery: 'argocd', canary: {} }, 'Argo Rollouts'],
  [{ delivery: 'flux', canary: {} }, 'Flagger'],
  [{ canary: { pods: 0 } }, 'a number of pods'],
  [{ canary: [{ pods: '101%' }] }, 'a number of pods'],
  [{ verify: [{ logs: { match: '(' } }] }, 'regular expression'],
  [{ verify: [{ prometheus: { service: 'prometheus', query: 'up' } }] }, 'Give max, min or both'],
] as const)('%j is refused', async ([settings, remedy]) => {
  await expect(load(settings)).rejects.toMatchObject({
    failure: { remedy: expect.stringContaining(remedy), line: expect.any(Number) },
  });
});

test.for([
  [{}, { before: 'commit', job: 'migrate.yaml' }, 'configure migrate canary commit apply'],
  [
    { unchecked: 'fail' },
    { before: 'commit', job: 'migrate.yaml' },
    'check-canary configure migrate canary commit apply',
  ],
  [{}, { before: 'apply', run: ['true'] }, 'commit migrate canary apply'],
  [{ git: { pullRequest: true } }, { before: 'commit', run: ['true'] }, 'migrate commit find-merged canary apply'],
] as const)('with %j and the step %j the order is %s', async ([settings, step, order]) => {
  const project = await load({ canary: {}, ...settings }, [{ name: 'migrate', ...step }]);
  const steps = completeSteps(await loadSteps(project), project.environment, { action: 'deploy' });
  expect(steps.map(({ task }) => task.name).join(' ')).toContain(`validate ${order} rollout remove-canary verify`);
});
