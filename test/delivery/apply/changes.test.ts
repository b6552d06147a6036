import { expect, it } from 'vitest';
import {
  BREAKABLE,
  breakWith,
  idleClaim,
  kubectlWith,
  run,
  secret,
  service,
  succeed,
} from '../../support/in-process.js';
import { changesOf, configMap, deployment, job, podTemplate, release } from '../../support/releases.js';
import { createNamespace, kubectl, sandbox, withCluster } from '../../support/sandbox.js';

const idle = (name, container = {}, spec = {}) => deployment(name, container, { replicas: 0, ...spec });
const withPod = (name, spec) => idle(name, {}, { template: podTemplate(name, {}, spec) });
const inside = ({ namespace }, ...args) => kubectl(...args, '--namespace', namespace);
const patch = (shop, object, ...steps) =>
  inside(shop, 'patch', object, '--type=json', `--patch=${JSON.stringify(steps)}`);
const specsOf = async (shop, kinds) =>
  (await shop.get(kinds, '--selector=ship/release')).items.map(({ metadata, data, spec }) => [
    metadata.name,
    data,
    spec,
  ]);
const POD = '/spec/template/spec';

const policy = {
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  metadata: { name: 'closed' },
  spec: {
    podSelector: {},
    ingress: [{ from: [{ podSelector: { matchLabels: { app: 'a' } } }], ports: [{ port: 80 }] }],
  },
};

withCluster('a deploy', () => {
  it.concurrent('finds and fixes every sort of drift, and writes nothing else', async () => {
    const initContainers = ['one', 'two'].map((name) => ({ name, image: sandbox.base }));
    const shop = await release([
      ...['changed', 'removed', 'deleted', 'unmarked', 'added-to'].map((name) => configMap(name)),
      withPod('reordered', { initContainers }),
      withPod('retyped', { volumes: [{ name: 'v', emptyDir: {} }] }),
      withPod('flipped', { automountServiceAccountToken: false }),
      idle('longer', { args: ['a'] }),
      idle('scaled'),
      policy,
    ]);
    await succeed(shop);
    const kinds = 'configmaps,deployments,networkpolicies';
    await patch(shop, 'configmap/added-to', { op: 'add', path: '/data/more', value: 'x' });
    const sound = await specsOf(shop, kinds);
    await Promise.all([
      patch(shop, 'configmap/changed', { op: 'add', path: '/data/key', value: 'other' }),
      patch(shop, 'configmap/removed', { op: 'remove', path: '/data' }),
      inside(shop, 'delete', 'configmap/deleted'),
      inside(shop, 'label', 'configmap/unmarked', 'ship/release-'),
      patch(shop, 'deployment/reordered', {
        op: 'move',
        from: `${POD}/initContainers/1`,
        path: `${POD}/initContainers/0`,
      }),
      patch(shop, 'deployment/retyped', { op: 'add', path: `${POD}/volumes/0/emptyDir/medium`, value: 'Memory' }).then(
        () => patch(shop, 'deployment/retyped', { op: 'remove', path: `${POD}/volumes` }),
      ),
      patch(shop, 'deployment/flipped', { op: 'remove', path: `${POD}/automountServiceAccountToken` }),
      patch(shop, 'deployment/longer', { op: 'add', path: `${POD}/containers/0/args/-`, value: 'b' }),
      inside(shop, 'scale', 'deployment/scaled', '--replicas=1'),
      patch(shop, 'networkpolicy/closed', { op: 'add', path: '/spec/podSelector/matchLabels', value: { a: 'b' } }),
    ]);

    const fixed = await succeed(shop);
    expect(
      fixed.changes
        .map(({ name }) => name)
        .sort()
        .join(' '),
    ).toBe('changed closed deleted flipped longer removed reordered retyped scaled unmarked');
    expect(fixed.warnings).toContain('ConfigMap/changed takes data.key from kubectl-patch');
    expect(await specsOf(shop, kinds)).toEqual(sound);
    expect((await succeed(shop)).outcome).toBe('unchanged');
  });

  it.concurrent('removes what leaves a manifest, though kubectl shares it or the server would fill it in again', async () => {
    const before = [
      idle('shared', { env: [{ name: 'HOTFIX', value: '1' }] }),
      withPod('account', { serviceAccountName: 'default' }),
      idle('strategy'),
    ];
    const after = [idle('shared'), idle('account'), idle('strategy', {}, { strategy: { type: 'Recreate' } })];
    const shop = await release([idle('shared'), ...before.slice(1)], BREAKABLE);
    await succeed(shop);
    await inside(shop, 'set', 'env', 'deployment/shared', 'HOTFIX=1');
    await shop.change(before);
    await succeed(shop);

    await shop.change(after);
    const { diff } = await succeed(shop, { dryRun: true });
    for (const gone of ['HOTFIX', 'serviceAccountName', 'rollingUpdate'])
      expect(diff).toMatch(new RegExp(`^-.*${gone}`, 'm'));
    await succeed(shop);
    const specs = await specsOf(shop, 'deployments');
    expect(JSON.stringify(specs)).not.toMatch(/HOTFIX|serviceAccount/);
    expect(specs[2][2].strategy).toEqual({ type: 'Recreate' });

    await breakWith(shop, before);
    expect((await run(shop)).outcome).toBe('undone');
    expect(await specsOf(shop, 'deployments')).toEqual(specs);
  });

  it.concurrent('sends the fields that generated models drop, and refuses one that the server does not know', async () => {
    const limits = [{ type: 'Container', default: { cpu: '100m' }, defaultRequest: { cpu: '10m' } }];
    const range = { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'range' }, spec: { limits } };
    const shop = await release([policy, range]);
    await succeed(shop);
    expect((await shop.get('networkpolicy/closed', 'limitrange/range')).items).toMatchObject([policy, range]);
    await shop.change([policy, { ...range, spec: { limits, limts: [] } }]);
    expect((await run(shop)).failure).toMatchObject({ step: 'validate', message: expect.stringContaining('limts') });
  });

  it.concurrent('finds each immutable change in validate', async () => {
    const objects = (value) => [
      { ...configMap('frozen', { key: value }), immutable: true },
      { ...secret('typed', { key: 'a-long-secret' }), type: `example/${value}` },
      { ...idle(value), metadata: { name: 'selected' } },
      configMap('harmless', { key: value }),
    ];
    const shop = await release(objects('a'));
    await succeed(shop);
    await shop.change(objects('b'));
    const { outcome, failure, findings } = await run(shop);
    expect([outcome, failure?.step]).toEqual(['failed', 'validate']);
    expect(findings.filter(({ rule }) => rule === 'admission').map(({ object }) => object)).toEqual([
      'ConfigMap/frozen',
      'Secret/typed',
      'Deployment/selected',
    ]);
    expect((await shop.get('configmap/harmless')).data.key).toBe('a');
  });

  it.concurrent('replaces a Job whose template changed, and does not run a completed one again', async () => {
    const shop = await release([job('once')]);
    const uid = async () => (await shop.get('job/once')).metadata.uid;
    await succeed(shop);
    const first = await uid();
    expect((await shop.get('job/once')).metadata.labels).toEqual({ app: 'once', 'ship/release': 'shop' });
    const changed = job('once', { args: ['again'] });
    await shop.change([changed]);
    expect((await succeed(shop, { dryRun: true })).diff).toMatch(/^update Job\/once \(replaced\)\n.*^\+ +- again/ms);
    await succeed(shop);
    expect(await uid()).not.toBe(first);

    await inside(shop, 'delete', 'job/once');
    await shop.change([{ ...changed, metadata: { name: 'once', labels: { version: 'next' } } }]);
    expect((await succeed(shop)).outcome).toBe('unchanged');
    await shop.change([job('once')]);
    expect(changesOf(await succeed(shop))).toEqual(['create Job/once']);
  });

  it.concurrent('prunes what it applied and no one has taken, as the dry run shows, and only after verify', async ({
    onTestFinished,
  }) => {
    const claim = await idleClaim(onTestFinished);
    const kept = {
      ...configMap('kept'),
      metadata: { name: 'kept', annotations: { 'helm.sh/resource-policy': 'keep' } },
    };
    const stays = configMap('stays');
    const shop = await release(
      [stays, service('old'), configMap('taken'), configMap('remade'), kept, claim],
      BREAKABLE,
    );
    await succeed(shop);
    const { uid } = (await shop.get('configmap/stays')).metadata;
    const value = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'stays', uid, controller: true }];
    await patch(shop, 'configmap/taken', { op: 'add', path: '/metadata/ownerReferences', value });
    await kubectlWith(shop.namespace, [configMap('remade')], 'replace', '--force');

    await breakWith(shop, [stays]);
    const plan = await succeed(shop, { dryRun: true });
    expect(plan.diff).toBe('delete Service/old');
    expect(plan.warnings.filter((text) => text.includes('and stays'))).toHaveLength(3);
    expect((await run(shop)).failure?.step).toBe('verify');
    await shop.get('service/old');
    await shop.publish('Fix it', { broken: null });
    expect(changesOf(await succeed(shop))).toEqual(['delete Service/old']);
    expect(await inside(shop, 'get', 'services', '--output=name')).toBe('');
    await shop.get('configmap/taken', 'configmap/remade', 'configmap/kept', 'pvc/data');
    expect((await succeed(shop)).outcome).toBe('unchanged');
  });

  it.concurrent('does not take an object that is being deleted for one that stands', async () => {
    const held = { ...configMap('held'), metadata: { name: 'held', finalizers: ['example.com/hold'] } };
    const shop = await release([held]);
    await succeed(shop);
    await inside(shop, 'delete', 'configmap/held', '--wait=false');
    const { failure } = await run(shop);
    await patch(shop, 'configmap/held', { op: 'remove', path: '/metadata/finalizers' });
    expect(failure).toMatchObject({ step: 'validate', message: 'is being deleted, and waits for example.com/hold' });
  });
});

withCluster('replicas', () => {
  const hpa = {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'web' },
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 5 },
  };
  const web = (version, spec = {}) => {
    const { metadata, ...rest } = deployment('web', {}, spec);
    return { ...rest, metadata: { ...metadata, labels: { version } } };
  };
  const replicas = async (shop) => (await shop.get('deployment/web')).spec.replicas;

  it.concurrent('are left to an HPA in deploy and undo, and are the manifest’s again once it has left', async () => {
    const shop = await release([web('a', { replicas: 2 })], BREAKABLE);
    await succeed(shop);
    await shop.change([web('b'), hpa]);
    expect((await succeed(shop, { dryRun: true })).diff).not.toContain('replicas');
    await succeed(shop);
    expect(await replicas(shop)).toBe(2);

    await inside(shop, 'scale', 'deployment/web', '--replicas=3');
    await breakWith(shop, [web('c', { replicas: 1 }), hpa]);
    expect((await run(shop)).outcome).toBe('undone');
    expect(await replicas(shop)).toBe(3);

    await shop.commit('Fix it', { broken: null });
    await shop.change([web('d', { replicas: 1 })]);
    await succeed(shop);
    expect(await replicas(shop)).toBe(1);
    expect((await succeed(shop)).outcome).toBe('unchanged');
  });

  it.concurrent('that kubectl applied survive a takeover and its undo, beside an HPA that is not the release’s', async () => {
    const namespace = await createNamespace('hpa');
    await kubectlWith(namespace, [web('a', { replicas: 2 }), hpa], 'apply');
    const shop = await release([web('b')], { namespace, ...BREAKABLE, files: { broken: '' } });
    expect((await run(shop)).outcome).toBe('undone');
    expect(await replicas(shop)).toBe(2);
    await shop.publish('Fix it', { broken: null });
    await succeed(shop);
    expect(await replicas(shop)).toBe(2);
  });
});
