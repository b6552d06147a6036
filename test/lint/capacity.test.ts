import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Answers } from '../../src/kubernetes/lookup.js';
import { capacityOf } from '../../src/lint/capacity/capacity.js';
import { classifier, operatorOf } from '../../src/lint/capacity/overcommit.js';
import { admit, amountsOf } from '../../src/lint/capacity/resources.js';
import { workloadsOf } from '../../src/lint/capacity/workload.js';
import { readObjects } from '../../src/manifests/objects.js';
import { corpus, withCorpus } from '../support/sandbox.js';
import { clusterOf, edited, object, sound } from './sound.js';

const MI = 2 ** 20;
const figures = async (edits, live, more = {}) =>
  (await capacityOf(edited(edits), { namespace: 'shop', cluster: live && clusterOf(live), ...more })).workloads[0];
const fixed = (replicas, strategy) => ({
  hpa: undefined,
  'deployment.spec.replicas': replicas,
  'deployment.spec.strategy': strategy,
});
const rolling = (maxSurge, maxUnavailable) => ({ rollingUpdate: { maxSurge, maxUnavailable } });
const cpu = (amount, more = {}) => ({ resources: { requests: { cpu: amount } }, ...more });

test('gives the figures of an autoscaled Deployment, and no fit without a cluster', async () => {
  const unknown = { fits: 'unknown', reason: 'no cluster was asked' };
  expect(await figures()).toEqual({
    object: 'Deployment/api',
    namespace: 'shop',
    qos: 'Burstable',
    requests: { cpu: 200, memory: 128 * MI },
    replicas: 2,
    least: 2,
    peak: { pods: 3, requests: { cpu: 600, memory: 384 * MI }, quota: unknown, nodes: unknown },
    atMaximum: { pods: 10, requests: { cpu: 2000, memory: 1280 * MI }, quota: unknown, nodes: unknown },
    triggers: [{ autoscaler: 'HorizontalPodAutoscaler/api', resource: 'cpu', percent: 70, at: 140 }],
    remarks: [],
  });
});

test.each([
  [fixed(10), 13, 8],
  [fixed(10, rolling('1%', '19%')), 11, 9],
  [fixed(3, rolling(0, '10%')), 3, 2],
  [fixed(2, rolling(5, 0)), 4, 2],
  [fixed(3, { type: 'Recreate' }), 3, 0],
  [fixed(0), 0, 0],
  [{ ...fixed(3), 'deployment.kind': 'StatefulSet' }, 3, 2],
  [
    { ...fixed(3, { blueGreen: {} }), 'deployment.apiVersion': 'argoproj.io/v1alpha1', 'deployment.kind': 'Rollout' },
    6,
    3,
  ],
])('counts pods at peak and at least: %j', async (edits, peak, least) => {
  expect(await figures(edits)).toMatchObject({ peak: { pods: peak }, least });
});

test.each([
  [{ 'main.resources': undefined }, 'BestEffort', 0],
  [{ 'main.resources': { limits: { cpu: 1.1, memory: '1Gi' } } }, 'Guaranteed', 1100],
  [{ 'main.resources': { limits: { cpu: 1, memory: '1Gi' } }, 'pod.initContainers': [{}] }, 'Burstable', 1000],
  [{ 'pod.initContainers': [cpu('500m')] }, 'Burstable', 500],
  [{ 'pod.initContainers': [cpu('100m', { restartPolicy: 'Always' }), cpu('250m')] }, 'Burstable', 350],
  [{ 'pod.initContainers': [cpu('250m'), cpu('100m', { restartPolicy: 'Always' })] }, 'Burstable', 300],
  [{ 'main.resources': undefined, 'pod.resources': { limits: { cpu: 2, memory: '1Gi' } } }, 'Guaranteed', 2000],
])("adds up a pod's requests as the scheduler does: %j", async (edits, qos, millicores) => {
  expect(await figures(edits)).toMatchObject({ qos, requests: { cpu: millicores } });
});

test('says how a changed request moves the trigger point, from the base or from the cluster', async () => {
  const halved = { 'main.resources.requests.cpu': '100m' };
  const scaled = edited({ 'deployment.spec.replicas': 5 });
  expect((await figures(halved, undefined, { before: edited() })).triggers).toMatchObject([
    { at: 70, before: { at: 140, pods: 2, podsWanted: 4 } },
  ]);
  expect((await figures(halved, scaled)).remarks).toEqual([
    'HorizontalPodAutoscaler/api will add pods above 70m of CPU a pod (70% of the request), not 140m: a load that held 5 will ask for 10.',
  ]);
  expect((await figures({}, scaled)).remarks).toEqual([]);
});

describe('a quota', () => {
  const quota = (hard, used = {}, spec = {}) =>
    object('v1', 'ResourceQuota', 'team', { spec: { hard, ...spec }, status: { used } });
  const running = { ...sound().deployment, status: { replicas: 2 } };

  test.each([
    ['that there is not', [], 'yes', 'yes'],
    ['with room for the surge alone', [quota({ 'requests.cpu': 1 }, { 'requests.cpu': '400m' })], 'yes', 'no'],
    ['that others have used', [quota({ cpu: 1 }, { cpu: '401m' })], 'no', 'no'],
    ['that its own pods have used', [quota({ cpu: 2 }, { cpu: '400m' }), running], 'yes', 'yes'],
    ['on pods', [quota({ pods: 3 })], 'yes', 'no'],
    ['on a limit that is not set', [quota({ 'limits.cpu': 100 })], 'no', 'no'],
    ['for other pods', [quota({ pods: 1 }, {}, { scopes: ['BestEffort'] })], 'yes', 'yes'],
  ])('%s', async (_, live, peak, atMaximum) => {
    expect(await figures({}, live)).toMatchObject({
      peak: { quota: { fits: peak } },
      atMaximum: { quota: { fits: atMaximum } },
    });
  });

  test("in the manifests counts without a cluster, as do the release's other workloads", async () => {
    const { peak, atMaximum } = await figures({ quota: quota({ cpu: 2 }), other: sound('web').deployment });
    expect([peak.quota.fits, atMaximum.quota]).toEqual([
      'unknown',
      { fits: 'no', reason: 'ResourceQuota/team allows 2 of cpu; the namespace needs 2200m' },
    ]);
  });
});

describe('the nodes', () => {
  const node = (name, cpu, spec = {}) =>
    object('v1', 'Node', name, { spec, status: { allocatable: { cpu, memory: '8Gi', pods: '110' } } });
  const pod = (app) => ({
    ...object('v1', 'Pod'),
    metadata: { name: app, namespace: 'shop', labels: { app } },
    spec: { nodeName: 'a', containers: [cpu('500m')] },
  });
  const tainted = node('a', 1, { taints: [{ key: 'gpu', effect: 'NoSchedule' }] });

  test.each([
    [{}, [node('a', 1)], undefined],
    [{}, [node('a', '300m'), node('b', '300m')], 'room for 2 of 3 pods'],
    [{}, [node('a', '100m')], 'no node is large enough'],
    [{}, [node('a', 1), pod('web')], 'room for 2 of 3 pods'],
    [{}, [node('a', 1), pod('api')], undefined],
    [{}, [tainted], 'no node suits'],
    [{ 'pod.tolerations': [{ key: 'gpu', operator: 'Exists' }] }, [tainted], undefined],
    [{ 'pod.nodeSelector': { disk: 'ssd' } }, [node('a', 1)], 'no node suits'],
  ])('case %#', async (edits, live, reason) => {
    const expected = reason ? { fits: 'no', reason: expect.stringContaining(reason) } : { fits: 'yes' };
    expect((await figures(edits, live)).peak.nodes).toEqual(expected);
  });

  test("set a DaemonSet's number of pods", async () => {
    const daemon = { hpa: undefined, 'deployment.kind': 'DaemonSet' };
    expect(await figures(daemon, [node('b', 1), node('c', 1), tainted])).toMatchObject({ replicas: 2, least: 1 });
    expect(await figures(daemon)).toMatchObject({ replicas: 1, perNode: true });
  });
});

describe('overcommit', () => {
  const LABEL = 'inditex.com/overcommit-class';
  const classOf = (name, cpuOvercommit, memoryOvercommit, more = {}) =>
    object('overcommit.inditex.dev/v1alphav1', 'OvercommitClass', name, {
      spec: { cpuOvercommit, memoryOvercommit, excludedNamespaces: '^kube-', ...more },
    });
  const home = (name) => ({ ...object('v1', 'Namespace'), metadata: { name: 'shop', labels: { [LABEL]: name } } });
  const labelled = { 'deployment.spec.template.metadata.labels': { app: 'api', [LABEL]: 'own' } };
  const fallback = (more) => classOf('default', 0.5, 1, { isDefault: true, ...more });
  const own = classOf('own', 0.25, 1);

  test.each([
    [4, 0.25, 1000],
    ['700m', 0.7, 489],
    [4, 1, 200],
  ])('a limit of %s at %s requests %i millicores', async (limit, ratio, millicores) => {
    const edits = {
      ...labelled,
      'main.resources.limits': { cpu: limit, memory: '1Gi' },
      class: classOf('own', ratio, 0.8),
    };
    expect((await figures(edits)).requests).toEqual({ cpu: millicores, memory: 858993459 });
  });

  test.each([
    ["the pod's label comes first", labelled, [own, fallback(), home('default')], 'own'],
    ["then the namespace's", {}, [own, fallback(), home('own')], 'own'],
    ['then the default', {}, [own, fallback()], 'default'],
    ["a namespace's label needs a default class", {}, [own, home('own')], undefined],
    ['an unknown class on a namespace changes nothing', {}, [fallback(), home('gone')], undefined],
    ['exclusion is unanchored', {}, [fallback({ excludedNamespaces: '(?i)HO' })], undefined],
    ['an empty exclusion excludes all', {}, [fallback({ excludedNamespaces: '' })], undefined],
    [
      "the default class's exclusion covers a namespace's class",
      {},
      [own, fallback({ excludedNamespaces: 'shop' }), home('own')],
      undefined,
    ],
  ])('%s', async (_, edits, live, name) => {
    expect((await figures(edits, live)).overcommit?.class).toBe(name);
  });

  test('makes a Guaranteed pod Burstable, and moves its trigger point', async () => {
    const guaranteed = { 'main.resources': { limits: { cpu: 1, memory: '1Gi' } } };
    const result = await figures({ ...guaranteed, ...labelled }, [classOf('own', 0.25, 0.5), ...edited(guaranteed)]);
    expect(result).toMatchObject({ qos: 'Burstable', triggers: [{ at: 175, before: { at: 700 } }] });
    expect(result.remarks.join('\n')).toMatch(/from Guaranteed to Burstable.*\n.*invites eviction/);
  });

  withCorpus("the operator's own cases", () => {
    const read = (...path) =>
      readObjects(readFileSync(join(corpus, 'overcommit', ...path), 'utf8'), 'case').map(
        ({ manifest }) => manifest.object,
      );

    test('give the requests of every expected pod', async () => {
      const installed = readdirSync(join(corpus, 'overcommit/hack')).flatMap((file) => read('hack', file));
      let pods = 0;
      for (const name of readdirSync(join(corpus, 'overcommit/test/e2e/kuttl'))) {
        const files = readdirSync(join(corpus, 'overcommit/test/e2e/kuttl', name));
        const [setup, asserted] = ['setup', 'assert'].map((part) =>
          read(
            'test/e2e/kuttl',
            name,
            files.find((file) => file.includes(part)),
          ),
        );
        const objects = [...installed, ...setup];
        const classify = await classifier(operatorOf(objects, new Answers()));
        const { workloads } = await capacityOf(objects, { namespace: 'default' });
        const byContainer = (pod) =>
          pod.containers.map(({ container, requests }) => [container.at('name').text, requests]);
        for (const expected of workloadsOf(asserted, '')) {
          const written = workloadsOf(setup, '').find(({ id }) => id === expected.id);
          const overcommit = classify(
            written,
            setup.find(({ metadata }) => metadata.name === written.namespace),
          );
          expect(byContainer(admit(written, undefined, overcommit?.ratios))).toEqual(
            expected.containers.map((one) => [one.at('name').text, amountsOf(one.at('resources', 'requests'))]),
          );
          const whole = workloads.find(({ namespace }) => namespace === expected.namespace);
          expect(whole.requests).toEqual(admit(expected).requests);
          const applied = expected.object.metadata.annotations?.['overcommit.inditex.dev/applied'];
          if (applied) expect(whole.overcommit.class).toBe(applied);
          pods++;
        }
      }
      expect(pods).toBe(9);
    });
  });
});
