import { expect, test } from 'vitest';
import { accessToFollow, awaited, describeVerdicts } from '../../src/rollout/describe.js';
import { followed } from '../../src/rollout/kinds/index.js';
import { subjectOf } from '../../src/rollout/subject.js';
import { urlsOf } from '../../src/rollout/urls.js';
import { feedsOf } from '../../src/rollout/watch.js';
import { deployment, object, service } from './objects.js';

const release = (name) =>
  [
    deployment([], { name })[0],
    service({}, name),
    object('v1', 'ConfigMap', name),
    object('serving.knative.dev/v1', 'Service', `k-${name}`),
  ].map((one) => subjectOf(one, true));

test('a dry run names only what is waited for', () => {
  expect(awaited(release('api'), [{ kind: 'Service', ready: { condition: 'Up' } }])).toEqual([
    'Deployment/api to roll out',
    'Service/k-api to have Up=True',
  ]);
});

test('watches do not grow with workloads', () => {
  expect(feedsOf(followed(['a', 'b', 'c'].flatMap(release), []))).toEqual(feedsOf(followed(release('a'), [])));
});

test('only workloads and their pods must be readable', () => {
  expect(
    accessToFollow(release('api')).map(
      ({ verb, resource, group, namespace }) => `${verb} ${resource}.${group} ${namespace}`,
    ),
  ).toEqual(
    ['replicasets.apps', 'pods.', 'deployments.apps'].flatMap((resource) => [
      `list ${resource} shop`,
      `watch ${resource} shop`,
    ]),
  );
});

test('verdicts are told with their stages, and with what is unchecked or still stopping', () => {
  const stages = { admitted: 0, created: 20, ready: 1500 };
  expect(
    describeVerdicts([
      { object: 'Deployment/api', health: 'healthy', summary: '2/2 pods ready', stages, stopping: 1 },
      { object: 'Database/main', health: 'unchecked', summary: 'no rule', stages: {} },
    ]),
  ).toEqual({
    summary: 'Deployment/api: 2/2 pods ready, 1 object unchecked, 1 old pod still stopping',
    details:
      'Deployment/api: 2/2 pods ready, 1 old pod still stopping (created 20ms, ready 1.5s)\nDatabase/main: unchecked (no rule)',
  });
});

const ingress = (spec, status = {}) => object('networking.k8s.io/v1', 'Ingress', 'web', { spec, status });
const route = object('gateway.networking.k8s.io/v1', 'HTTPRoute', 'web', {
  spec: { parentRefs: [{ name: 'edge' }], hostnames: ['a.test', '*.b.test'] },
});
const gateway = object('gateway.networking.k8s.io/v1', 'Gateway', 'edge', {
  spec: { listeners: [{ protocol: 'HTTP', port: 8080 }] },
});

test.each([
  [
    [
      ingress({
        rules: [{ host: 'a.x.test' }, { host: 'b.test' }, { host: '*.c.test' }],
        tls: [{ hosts: ['*.x.test'] }],
      }),
    ],
    ['https://a.x.test', 'http://b.test'],
  ],
  [
    [ingress({ rules: [{ host: 'a.test', http: { paths: [{ path: '/(.*)' }, { path: '/api' }] } }] })],
    ['http://a.test/api'],
  ],
  [[ingress({}, { loadBalancer: { ingress: [{ ip: '::1' }] } }), ingress({})], ['http://[::1]']],
  [[route, route], ['https://a.test']],
  [[route, gateway], ['http://a.test:8080']],
])('addresses %#', (objects, urls) => expect(urlsOf(objects)).toEqual(urls));
