// No controller for these kinds runs here, so the tests write the status that one would.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { applyChanges } from '../../src/delivery/apply/write.js';
import { connect } from '../../src/kubernetes/client/connect.js';
import { follow, subjectOf } from '../../src/rollout/follow.js';
import { podSpec, scripts, service, task } from '../sandbox/pods.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { corpus, kubectl, uniqueName, withCluster, withCorpus } from '../support/sandbox.js';
import { failureOf, restricted, stage } from './releases.js';
import { object, workload } from './scenarios.js';

const has = (text) => expect.stringContaining(text);
const condition = (type, status, more = {}) => ({ type, status, ...more });

function definition(group, kind, name = `${kind.toLowerCase()}s`, annotations = undefined) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${name}.${group}`, annotations },
    spec: { group, scope: 'Namespaced', names: { kind, plural: name }, versions },
  };
}

/** One that others may have installed is left as it is, and stays. */
async function install({ cluster, options }, crd) {
  const stored = await cluster.create(crd).catch((error) => (error.status === 409 ? crd : Promise.reject(error)));
  const verdicts = await follow(cluster, [subjectOf(stored, false)], options);
  // Discovery learns of a kind a moment after it is established.
  const type = { apiVersion: `${crd.spec.group}/${crd.spec.versions[0].name}`, kind: crd.spec.names.kind };
  await vi.waitUntil(() => cluster.resource(type, { fresh: true }), 60_000);
  return verdicts;
}

const setStatus = ({ namespace }, name, status) =>
  kubectl('patch', name, '-n', namespace, '--subresource=status', '--type=merge', '-p', JSON.stringify({ status }));

withCluster('on a real control plane', () => {
  test.concurrent('what is never waited for is stored, with a warning where it leads nowhere', async ({
    onTestFinished,
  }) => {
    const place = await stage(onTestFinished);
    const { cluster, options, apply, said } = place;
    const gateways = 'gateway.networking.k8s.io';
    const approval = { 'api-approved.kubernetes.io': 'unapproved, a stand-in for tests' };
    await Promise.all(
      ['Gateway', 'HTTPRoute'].map((kind) => install(place, definition(gateways, kind, undefined, approval))),
    );
    const template = { spec: podSpec(task('app', 'none'), { restartPolicy: 'Never' }) };
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'absent' };
    const subjects = await apply(
      object('batch/v1', 'CronJob', 'yearly', {
        spec: { schedule: '0 0 29 2 *', jobTemplate: { spec: { template } } },
      }),
      object('networking.k8s.io/v1', 'Ingress', 'web', {
        spec: { defaultBackend: { service: { name: 'web', port: { number: 80 } } } },
      }),
      object('v1', 'Service', 'web', {
        spec: { type: 'LoadBalancer', allocateLoadBalancerNodePorts: false, ports: [{ port: 80 }] },
      }),
      object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', { spec: { scaleTargetRef, maxReplicas: 2 } }),
      object(`${gateways}/v1`, 'Gateway', 'web', { spec: {} }),
      object(`${gateways}/v1`, 'HTTPRoute', 'web', { spec: {} }),
    );
    const conditions = [condition('ResolvedRefs', 'False', { reason: 'BackendNotFound', observedGeneration: 1 })];
    await setStatus(place, 'httproute/web', { parents: [{ conditions }] });
    await place.until('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', ({ status }) => status.conditions);
    expect(await follow(cluster, subjects, options)).toEqual([]);
    expect(said.warnings).toEqual([
      'Ingress/web, Gateway/web: it has no address yet',
      has('Service/web: its load balancer has no address'),
      has('HorizontalPodAutoscaler/web: it cannot scale'),
      has('HTTPRoute/web: its controller reports BackendNotFound'),
    ]);
  });

  test.concurrent('a claim may wait for its first pod, or be bound', async ({ onTestFinished }) => {
    const { cluster, options, apply } = await stage(onTestFinished);
    const name = uniqueName('class');
    const modes = { accessModes: ['ReadWriteOnce'] };
    const shared = [
      object('storage.k8s.io/v1', 'StorageClass', name, {
        provisioner: 'example.com/none',
        volumeBindingMode: 'WaitForFirstConsumer',
      }),
      object('v1', 'PersistentVolume', name, {
        spec: {
          ...modes,
          storageClassName: `${name}-now`,
          capacity: { storage: '1Mi' },
          hostPath: { path: '/unused' },
        },
      }),
    ];
    for (const one of shared) await cluster.create(one);
    const claim = (claimName, storageClassName) =>
      object('v1', 'PersistentVolumeClaim', claimName, {
        spec: { ...modes, storageClassName, resources: { requests: { storage: '1Mi' } } },
      });
    const verdicts = await follow(
      cluster,
      await apply(claim('later', name), claim('now', `${name}-now`)),
      options,
    ).finally(() => Promise.all(shared.map((one) => cluster.delete(subjectOf(one, false)))));
    expect(verdicts.map(({ summary }) => summary)).toEqual(['waits for its first pod', 'bound']);
  });

  test.concurrent('a definition is established, and its objects follow their conditions or a rule', async ({
    onTestFinished,
  }) => {
    const place = await stage(onTestFinished);
    const { cluster, options, apply } = place;
    const group = `${uniqueName('group')}.example.com`;
    const [crd, clash] = [definition(group, 'Database'), definition(group, 'Database', 'others')];
    onTestFinished(() => Promise.all([crd, clash].map((one) => cluster.delete(subjectOf(one, false)))));
    expect(await install(place, crd)).toMatchObject([{ summary: 'established' }]);
    expect(await failureOf(install(place, clash))).toMatchObject({ stage: 'ready', message: has('already in use') });

    const database = (size) => apply(object(`${group}/v1`, 'Database', 'main', { spec: { size } }));
    const report = (status) => setStatus(place, `databases.${group}/main`, status);
    expect(await follow(cluster, await database(1), options)).toMatchObject([{ health: 'unchecked' }]);
    await report({ observedGeneration: 1, conditions: [condition('Ready', 'True')] });
    const second = failureOf(follow(cluster, await database(2), options));
    await report({ observedGeneration: 2, conditions: [condition('Stalled', 'True', { reason: 'TooLarge' })] });
    expect(await second).toMatchObject({ reason: 'TooLarge', object: 'Database/main' });
    const health = [{ kind: 'Database', ready: { path: 'status.phase', equals: 'Up' } }];
    const third = follow(cluster, await database(3), { ...options, health });
    await report({ observedGeneration: 3, phase: 'Up' });
    expect(await third).toMatchObject([{ health: 'healthy', summary: 'status.phase=Up' }]);
  });

  test.concurrent('an object that is not admitted is refused with the permission or the policy', async ({
    onTestFinished,
  }) => {
    const place = await stage(onTestFinished);
    const { cluster, namespace, options } = place;
    let minReadySeconds = 0;
    const refusalBy = (client) => {
      const api = {
        ...workload(service('none'), { replicas: 0, minReadySeconds: minReadySeconds++ }),
        metadata: { name: 'api', namespace },
      };
      return failureOf(applyChanges(client, [{ ...subjectOf(api, false), action: 'create', object: api }], options));
    };
    const limited = await restricted(place, [{ verb: 'get', group: '', resource: 'pods' }], onTestFinished);
    expect(await refusalBy(limited)).toMatchObject({
      stage: 'admitted',
      reason: 'Forbidden',
      message: expect.stringMatching(/patch.*deployments/),
    });

    const admission = (kind, spec) => object('admissionregistration.k8s.io/v1', kind, namespace, { spec });
    const matchConstraints = {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
      resourceRules: [{ apiGroups: ['apps'], apiVersions: ['v1'], operations: ['*'], resources: ['deployments'] }],
    };
    const policy = [
      admission('ValidatingAdmissionPolicy', {
        matchConstraints,
        validations: [{ expression: 'false', message: 'not on a Friday' }],
      }),
      admission('ValidatingAdmissionPolicyBinding', { policyName: namespace, validationActions: ['Deny'] }),
    ];
    for (const one of policy) await cluster.create(one);
    await expect
      .poll(() => refusalBy(cluster))
      .toMatchObject({ stage: 'admitted', message: has('not on a Friday') })
      .finally(() => Promise.all(policy.map((one) => cluster.delete(subjectOf(one, false)))));
  });

  test.concurrent('twelve workloads are followed with the same lists and watches as one', async ({
    onTestFinished,
  }) => {
    const pathsOf = (requests) => new Set(requests.map(({ path }) => path)).size;
    const requestsFor = async (amount) => {
      const [{ apply, options }, proxy] = await Promise.all([stage(onTestFinished), startFaultProxy()]);
      const cluster = await connect({ kubeconfig: proxy.kubeconfig, warn() {} });
      const workloads = Array.from({ length: amount }, (_, index) => workload(service('slow'), { name: `w${index}` }));
      const verdicts = await follow(cluster, await apply(scripts, ...workloads), options).finally(() => {
        cluster.close();
        proxy.close();
      });
      expect(verdicts).toHaveLength(amount);
      // The lists are read again as time passes.
      return {
        paths: pathsOf(proxy.requests),
        watches: pathsOf(proxy.requests.filter(({ watch }) => watch)),
      };
    };
    const [one, twelve] = await Promise.all([requestsFor(1), requestsFor(12)]);
    expect(twelve).toEqual(one);
    expect(one.watches).toBe(6);
  });

  withCorpus('an Argo Rollout', () => {
    test.concurrent('follows its phase, and fails on a canary that crashes', async ({ onTestFinished }) => {
      const place = await stage(onTestFinished);
      const { cluster, options, apply } = place;
      await install(place, parse(readFileSync(join(corpus, 'crds/argo-rollouts/rollout-crd.yaml'), 'utf8')));
      const rollout = (fault) =>
        apply({
          ...workload(service(fault), { kind: 'Rollout', strategy: { canary: {} } }),
          apiVersion: 'argoproj.io/v1alpha1',
        });
      const report = (generation, status) =>
        setStatus(place, 'rollout/api', { observedGeneration: `${generation}`, ...status });

      const first = follow(cluster, await rollout('none'), options);
      await report(1, { phase: 'Healthy' });
      expect(await first).toMatchObject([{ health: 'healthy' }]);

      const second = failureOf(follow(cluster, await rollout('http-500'), options));
      await report(2, { phase: 'Degraded', message: 'RolloutAborted: the analysis failed' });
      expect(await second).toMatchObject({ reason: 'Degraded', message: has('the analysis failed') });

      const third = failureOf(follow(cluster, await rollout('crash'), options));
      await report(3, { phase: 'Progressing', currentPodHash: 'abc' });
      const metadata = { name: 'canary', labels: { 'rollouts-pod-template-hash': 'abc' } };
      await apply(scripts, { apiVersion: 'v1', kind: 'Pod', metadata, spec: podSpec(service('crash')) });
      expect(await third).toMatchObject({ reason: 'CrashLoopBackOff', object: 'Pod/canary' });
    });
  });
});
