import { expect, it } from 'vitest';
import {
  BREAKABLE,
  breakWith,
  kubectlWith,
  replicaSetsOf,
  run,
  secret,
  service,
  succeed,
} from '../../support/in-process.js';
import { changesOf, configMap, deployment, release } from '../../support/releases.js';
import { createNamespace, exhaustive, kubectl, withCluster } from '../../support/sandbox.js';

const PROBE = { exec: { command: ['true'] } };
const application = ({ data = { A: '1', OLD: 'x' }, port = 80, ...container } = {}) => [
  configMap('web', data),
  secret('web', { PASSWORD: 'hunter2hunter2' }),
  service('web', port),
  deployment('web', {
    envFrom: [{ configMapRef: { name: 'web' } }, { secretRef: { name: 'web' } }],
    env: [
      { name: 'MODE', value: 'plain' },
      { name: 'EMPTY', value: '' },
      { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    ],
    resources: { requests: { cpu: 0.01 } },
    stdin: false,
    livenessProbe: PROBE,
    ...container,
  }),
];
// None of this can be merged into the fields of the first.
const REWORKED = {
  data: { A: '2' },
  port: 81,
  env: [{ name: 'MODE', valueFrom: { configMapKeyRef: { name: 'web', key: 'A' } } }],
  livenessProbe: undefined,
};

const contentOf = async (shop) =>
  (await shop.get('configmap/web', 'secret/web', 'service/web', 'deployment/web')).items.map(
    ({ metadata: { labels, annotations = {} }, data, spec }) => {
      const { 'deployment.kubernetes.io/revision': _revision, ...rest } = annotations;
      return { labels, annotations: rest, data, spec };
    },
  );

async function installed(args, objects = application(), options = {}) {
  const namespace = await createNamespace('adopt');
  await kubectlWith(namespace, application(), ...args);
  return release(objects, { namespace, ...BREAKABLE, ...options });
}

async function expectReworked(shop) {
  const [config, , { spec: ports }, { spec, annotations }] = await contentOf(shop);
  const [container] = spec.template.spec.containers;
  expect([config.data, ports.ports.map(({ port }) => port)]).toEqual([REWORKED.data, [81]]);
  expect([container.env, container.livenessProbe]).toEqual([REWORKED.env, undefined]);
  expect(Object.keys(annotations).sort()).toEqual(['ship/hash', 'ship/namespace']);
  expect(spec.template.metadata.annotations).toHaveProperty('checksum/config');
}

withCluster('an application that kubectl installed', () => {
  it.concurrent.each(exhaustive ? ['apply', 'apply --server-side', 'create'] : ['apply'])(
    'by %s is taken over without a restart, updated, broken and undone',
    async (command) => {
      const shop = await installed(command.split(' '));
      await expect.poll(() => replicaSetsOf(shop)).toHaveLength(1);
      const plan = await succeed(shop, { dryRun: true });
      expect(plan.diff.split('\n').filter((line) => !line.endsWith("(only ship's own marks)"))).toEqual([]);
      expect(changesOf(await succeed(shop))).toEqual(changesOf(plan));
      expect((await succeed(shop)).outcome).toBe('unchanged');
      expect(await replicaSetsOf(shop)).toHaveLength(1);

      await shop.change(application(REWORKED));
      await succeed(shop);
      await expectReworked(shop);

      const good = await contentOf(shop);
      await breakWith(shop, application());
      expect((await run(shop)).outcome).toBe('undone');
      expect(await contentOf(shop)).toEqual(good);
    },
  );

  it.concurrent.each([...(exhaustive ? ['apply'] : []), 'apply --server-side --force-conflicts'])(
    'by %s is left as it was by a takeover that is undone, and then loses what the manifests lack',
    async (command) => {
      const shop = await installed(command.split(' '));
      const before = await contentOf(shop);
      await breakWith(shop, application(REWORKED));
      const { diff } = await succeed(shop, { dryRun: true });
      expect(diff).toMatch(/^- +OLD: x$/m);
      expect(diff).toMatch(/^- +livenessProbe:$/m);
      expect(diff).not.toMatch(/^-.*(dnsPolicy|imagePullPolicy|clusterIP)/m);
      expect(await run(shop)).toMatchObject({ outcome: 'undone', failure: { step: 'verify' } });
      expect(await contentOf(shop)).toEqual(before);

      await kubectlWith(shop.namespace, application({ data: { A: '1', LATER: 'x' } }), ...command.split(' '));
      await shop.publish('Fix it', { broken: null });
      await succeed(shop);
      await expectReworked(shop);
    },
  );

  it.concurrent('server-side is its own again after an undone takeover', async () => {
    const shop = await installed(['apply', '--server-side']);
    await breakWith(shop, application(REWORKED));
    expect((await run(shop)).outcome).toBe('undone');
    await kubectlWith(shop.namespace, application({ data: { A: 'later' } }), 'apply', '--server-side');
    expect((await contentOf(shop))[0].data).toEqual({ A: 'later' });
  });

  it.concurrent('keeps what was put into it by hand, and restarts for a key that only leaves its ConfigMap', async () => {
    const shop = await installed(['apply'], application({ data: { A: '1' } }));
    await kubectl('set', 'env', 'deployment/web', 'DEBUG=1', '--namespace', shop.namespace);
    await kubectl('patch', 'secret/web', '--patch={"stringData":{"EXTRA":"e"}}', '--namespace', shop.namespace);
    await succeed(shop);
    const [config, { data }, , { spec }] = await contentOf(shop);
    expect([config.data, Object.keys(data)]).toEqual([{ A: '1' }, ['EXTRA', 'PASSWORD']]);
    expect(spec.template.spec.containers[0].env).toContainEqual({ name: 'DEBUG', value: '1' });
    expect(spec.template.metadata.annotations).toHaveProperty('checksum/config');
  });
});

withCluster('an object that another owns', () => {
  it.concurrent('is refused, and with --adopt loses the marks of its owner', async () => {
    const namespace = await createNamespace('owned');
    const owned = (name, annotations) => ({ ...configMap(name), metadata: { name, annotations } });
    await kubectlWith(
      namespace,
      [owned('a', { 'meta.helm.sh/release-name': 'old' })],
      'create',
      '--field-manager=helm',
    );
    await kubectlWith(
      namespace,
      [owned('b', { 'argocd.argoproj.io/tracking-id': 'app:/ConfigMap:x/b' })],
      ...['apply', '--field-manager=argocd-controller'],
    );
    const first = await release([configMap('c')], { namespace, name: 'first' });
    await succeed(first);

    const shop = await release(
      ['a', 'b', 'c'].map((name) => configMap(name)),
      { namespace },
    );
    const refused = await run(shop);
    expect(refused.findings.filter(({ rule }) => rule === 'ownership').map(({ message }) => message)).toEqual([
      'belongs to the Helm release "old"',
      'belongs to the Argo CD application "app"',
      `belongs to the release "first" of the namespace ${namespace}`,
    ]);
    expect(refused).toMatchObject({ outcome: 'failed', failure: { remedy: expect.stringContaining('--adopt') } });

    expect((await succeed(shop, { adopt: true })).changes).toHaveLength(3);
    for (const { metadata } of (await shop.get('configmaps', 'a', 'b', 'c')).items)
      expect([metadata.labels, Object.keys(metadata.annotations)]).toEqual([
        { 'ship/release': 'shop' },
        ['ship/hash', 'ship/namespace'],
      ]);
    await first.change([configMap('d')]);
    expect(changesOf(await succeed(first))).toEqual(['create ConfigMap/d']);
  });
});
