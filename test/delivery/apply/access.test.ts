import { expect, it } from 'vitest';
import { BREAKABLE, breakWith, run, secret, service, succeed, userWith } from '../../support/in-process.js';
import { changesOf, configMap, deployment, job, podTemplate, release } from '../../support/releases.js';
import { createNamespace, kubectl, withCluster } from '../../support/sandbox.js';

const rule = (verbs, ...resources) => ({ apiGroups: ['*'], verbs: verbs.split(' '), resources });
const RECORD = [rule('get create update', 'leases', 'configmaps'), rule('get create patch delete', 'secrets')];

withCluster('a user with a Role in one namespace', () => {
  it.concurrent('is told of every missing permission at once, and with just those deploys, undoes and prunes', async () => {
    const namespace = await createNamespace('role');
    const shop = await release([service('old')], { namespace, ...BREAKABLE });
    await succeed(shop);
    const objects = (key) => [
      { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name: 'empty' } },
      configMap('web', { key }),
      deployment('web', { envFrom: [{ configMapRef: { name: 'web' } }] }),
      job('once'),
    ];
    await shop.change(objects('a'));

    const asked = async (rules) => {
      const { failure } = await run(shop, { kubeconfig: await userWith(namespace, rules) });
      expect(failure.reason).toBe('Forbidden');
      const lines = [...failure.message.matchAll(/^ {2}(.*): ([a-z]+)/gm)];
      return {
        step: failure.step,
        rules: lines.map(([, verbs, resource]) => rule(verbs.replaceAll(',', ''), resource)),
      };
    };
    const [fromNothing, later] = await Promise.all([asked([rule('get', 'configmaps')]), asked(RECORD)]);
    expect([fromNothing.step, later.step]).toEqual(['preflight', 'validate']);
    for (const { rules } of [fromNothing, later]) expect(rules).toContainEqual(rule('get delete', 'services'));

    const kubeconfig = await userWith(namespace, [...RECORD, ...later.rules]);
    expect(changesOf(await succeed(shop, { kubeconfig }))).toContain('delete Service/old');
    expect(await kubectl('get', 'services', '--namespace', namespace, '--output=name')).toBe('');
    await breakWith(shop, [...objects('b'), configMap('new')]);
    const enough = await userWith(namespace, [rule('get', 'configmaps'), ...fromNothing.rules]);
    expect(await run(shop, { kubeconfig: enough })).toMatchObject({ outcome: 'undone', failure: { step: 'verify' } });
  });

  it.concurrent('may list the Namespace that they can only read', async () => {
    const namespace = await createNamespace('listed');
    const shop = await release(
      [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }, configMap('c')],
      { namespace },
    );
    const kubeconfig = await userWith(namespace, [
      ...RECORD,
      rule('patch delete', 'configmaps'),
      rule('get', 'namespaces'),
    ]);
    expect(changesOf(await succeed(shop, { kubeconfig }))).toEqual(['create ConfigMap/c']);
  });
});

withCluster('a user who may only read', () => {
  const web = ({ env, ports, ...spec }) =>
    deployment(
      'web',
      {},
      {
        replicas: 0,
        strategy: {},
        template: podTemplate('web', { env, ports, stdin: false, resources: { limits: { cpu: 0.5 } } }, spec),
      },
    );
  const policy = (port, podSelector) => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name: 'p' },
    spec: { podSelector, policyTypes: ['Ingress'], ingress: [{ ports: [{ port }] }] },
  });
  const POD = { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } };
  const [A, B] = ['A', 'B'].map((name) => ({ name, value: '1' }));

  it.concurrent('gets the diff that the server would give, and is told what was not compared', async () => {
    const ports = [{ containerPort: 80 }];
    const shop = await release([
      web({ env: [A, B, POD], ports, nodeSelector: { a: '1', b: '2' }, hostname: 'old' }),
      configMap('c', { same: '1', gone: 'x', number: '1.0' }),
      policy(80, { matchLabels: { a: 'b' } }),
      secret('s', { key: 'never-shown' }),
      service('old'),
      configMap('untouched'),
    ]);
    await succeed(shop);
    await kubectl('set', 'env', 'deployment/web', 'BY_HAND=1', '--namespace', shop.namespace);
    await shop.change([
      web({
        env: [POD, { name: 'A', value: '2' }],
        ports: [{ ...ports[0], name: 'http' }],
        nodeSelector: { a: '1' },
        automountServiceAccountToken: false,
      }),
      configMap('c', { same: '1', number: '1', empty: '' }),
      policy(81, {}),
      secret('s', { key: 'never-shown' }),
      configMap('untouched'),
      configMap('new'),
    ]);
    const kinds = ['configmaps', 'services', 'deployments', 'networkpolicies', 'leases'];
    const kubeconfig = await userWith(shop.namespace, [rule('get list watch', ...kinds)]);
    const [local, server] = await Promise.all([
      succeed(shop, { dryRun: true, kubeconfig }),
      succeed(shop, { dryRun: true }),
    ]);
    expect(server.changes).toHaveLength(5);
    expect(local.diff).toBe(server.diff);
    expect(local.warnings).toContain('not compared, for lack of permission to read: Secret/s');
    expect(local.steps.find(({ name }) => name === 'validate').details).toContain(
      'admission is unchecked (no permission',
    );
  });
});
