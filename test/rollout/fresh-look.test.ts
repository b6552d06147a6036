import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { prolonged } from '../../src/rollout/soak.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { crd, run, service, userWith } from '../support/in-process.js';
import { configMap, deployment, release, shipJson } from '../support/releases.js';
import {
  createNamespace,
  exhaustive,
  kubectlApply,
  kubectl as lab,
  uniqueName,
  withSimulatedNode,
} from '../support/sandbox.js';

it.each([
  ['none', [], 110],
  ['one before', [[0, 90]], 110],
  ['one across the start', [[90, 104]], 114],
  [
    'two that overlap',
    [
      [102, 106],
      [104, 108],
    ],
    116,
  ],
  [
    'one that the first makes count',
    [
      [102, 106],
      [112, 120],
    ],
    122,
  ],
  ['one after the end', [[110, 200]], 110],
])('a soak of 10 from 100, with outages: %s', (_name, outages, end) => {
  expect(
    prolonged(
      100,
      10,
      outages.map(([from, to]) => ({ from, to })),
    ),
  ).toBe(end);
});

const kubectl = (line) => ['sh', '-c', `kubectl -n $SHIP_NAMESPACE ${line}`];
const CRASH = kubectl(
  "annotate pods --all sandbox/crash=true && kubectl -n $SHIP_NAMESPACE wait pods --all '--for=jsonpath={.status.containerStatuses[0].restartCount}=1'",
);
const objects = [configMap('settings'), deployment('web')];
const afterRollout = (command) => ({
  pipeline: 'p.yaml',
  files: { 'p.yaml': stringify({ extends: 'default', steps: [{ name: 'e2e', after: 'rollout', run: command }] }) },
});

async function proxied(test) {
  const proxy = await startFaultProxy();
  test.onTestFinished(proxy.close);
  return proxy;
}

withSimulatedNode('a verdict rests on a fresh look', () => {
  it.concurrent.for([
    ['a pod that crashed during a check', { verify: [{ run: CRASH }] }, 'until the release was verified'],
    [
      'a pod that crashed during a step, with no soak and no checks',
      afterRollout(CRASH),
      'until the release was verified',
    ],
    [
      'an object that a short check deleted',
      { verify: [{ run: kubectl('delete configmap settings') }] },
      'was deleted',
    ],
    [
      'an object that was deleted',
      afterRollout(kubectl('delete configmap settings; sleep 1')),
      'ConfigMap/settings was deleted',
    ],
  ])('%s fails the release, though the watches are silent', async ([_name, settings, message], test) => {
    const [shop, proxy] = await Promise.all([release(objects, settings), proxied(test)]);
    proxy.silenceWatches();
    const { outcome, failure } = await run(shop, { kubeconfig: proxy.kubeconfig });
    expect([outcome, failure.message]).toEqual(['undone', expect.stringContaining(message)]);
  });

  it.concurrent('a custom resource that fails during a check fails the release', async (test) => {
    const definition = crd('Store', `${uniqueName('fresh')}.example.com`);
    const { name } = definition.metadata;
    definition.spec.versions[0].schema.openAPIV3Schema.properties.status = {
      type: 'object',
      properties: { phase: { type: 'string' } },
    };
    await kubectlApply([definition]);
    test.onTestFinished(() => lab('delete', 'crd', name, '--wait=false').then(() => {}));
    await lab('wait', '--for=condition=Established', `crd/${name}`);
    const report = (phase) => kubectl(`patch ${name} a --type=merge -p '{"status":{"phase":"${phase}"}}'`);
    const shop = await release(
      [{ apiVersion: `${definition.spec.group}/v1`, kind: 'Store', metadata: { name: 'a' }, spec: {} }],
      {
        pipeline: 'p.yaml',
        files: {
          'p.yaml': stringify({ extends: 'default', steps: [{ name: 'up', after: 'apply', run: report('Ready') }] }),
        },
        verify: [{ run: report('Failed') }],
      },
    );
    expect(await run(shop)).toMatchObject({ outcome: 'undone', failure: { step: 'verify', object: 'Store/a' } });
  });

  it.concurrent('a Service is checked by a user who may only forward ports', async () => {
    const [namespace, web] = [await createNamespace(), service('web')];
    web.spec.selector = { app: 'web' };
    const shop = await release([...objects, web], { namespace, verify: [{ http: { service: 'web', path: '/' } }] });
    const resources = 'configmaps secrets services pods pods/portforward deployments replicasets leases'.split(' ');
    const kubeconfig = await userWith(namespace, [{ apiGroups: ['*'], resources, verbs: ['*'] }]);
    const { steps } = await shipJson(shop, '--kubeconfig', kubeconfig);
    expect(steps.at(-1)).toMatchObject({ status: 'done', summary: '1 check passed' });
  });

  it.concurrent('a crash ends a check that is still running', async () => {
    const shop = await release(objects, { verify: [{ run: [...CRASH.slice(0, 2), `${CRASH[2]}; sleep 600`] }] });
    expect(await run(shop)).toMatchObject({
      outcome: 'undone',
      failure: { logs: expect.arrayContaining(['starting']) },
    });
  });

  it.concurrent.runIf(exhaustive)(
    'a release that ship cannot look at stays, and the next run proves it',
    async (test) => {
      const [shop, proxy] = await Promise.all([release(objects, { deadline: '2s' }), proxied(test)]);
      const applied = () => proxy.writes().some(({ path }) => path.endsWith('/deployments/web'));
      proxy.intercept(({ path }) => (path.endsWith('/pods') && applied() ? { refuse: 503 } : undefined));
      const { outcome, undo } = await run(shop, { kubeconfig: proxy.kubeconfig });
      expect([outcome, undo.left[0].reason]).toEqual(['stuck', 'Unchecked']);
      expect((await run(shop, { deadline: 60_000 })).failure).toBeUndefined();
      expect((await shop.history()).map(({ status }) => status)).toEqual(['stuck', 'deployed']);
    },
  );
});
