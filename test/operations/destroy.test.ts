import { expect, it } from 'vitest';
import { destroy } from '../../src/operations/destroy/destroy.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { crd, idleClaim, service, settingOf, succeed, userWith } from '../support/in-process.js';
import { changesOf, configMap, deployment, JSON_OUTPUT, job, release, shipJson, yamlOf } from '../support/releases.js';
import { createNamespace, exhaustive, kubectl, uniqueName, withCluster, withProgram } from '../support/sandbox.js';
import { ship, startShip } from '../support/ship.js';

async function destroyed(place, { dryRun = false, ...flags } = {}) {
  const setting = await settingOf(place, flags);
  const { error, destroyed: result } = await destroy({
    ...setting,
    dryRun,
    signal: new AbortController().signal,
    emit() {},
  });
  if (error) throw error;
  const { outcome, deleted, left } = result;
  return {
    outcome,
    deleted: deleted.map(({ kind, name }) => `${kind}/${name}`).sort(),
    left: Object.fromEntries(left.map(({ kind, name, reason }) => [`${kind}/${name}`, reason])),
  };
}

const exists = async (namespace) =>
  (await kubectl('get', 'namespace', namespace, '--ignore-not-found', '--output=name')) !== '';
const contents = async (namespace) =>
  (
    await kubectl(
      'get',
      'configmaps,secrets,leases,services,deployments,jobs,pvc',
      '--namespace',
      namespace,
      '--output=name',
    )
  )
    .split('\n')
    .filter((name) => name && !name.includes('kube-root-ca'));

const ingress = (host) => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'Ingress',
  metadata: { name: 'web' },
  spec: { rules: [{ host }] },
});

withCluster('an environment for each pull request', () => {
  it.concurrent('has a namespace of its own, gives its URL, and goes with the namespace', async () => {
    const prefix = uniqueName('review');
    const print = `echo '${JSON.stringify(ingress('pr-@.example.com'))}' | sed "s/@/$PR/"`;
    const shop = await release([], {
      namespace: `${prefix}-\${PR}`,
      manifests: { command: ['sh', '-c', print] },
      confirm: true,
    });
    const forPr = async (PR, ...args) => ship(shop, [...args, ...JSON_OUTPUT], { env: { PR } });
    const deployed = await Promise.all(['1', '2'].map((number) => forPr(number, '--yes')));
    expect(deployed.map(({ json }) => json.urls)).toEqual([['http://pr-1.example.com'], ['http://pr-2.example.com']]);

    expect(await forPr('1', 'destroy')).toMatchObject({ exitCode: 2, json: { failure: { reason: 'NotConfirmed' } } });
    const { exitCode, json } = await forPr('1', 'destroy', '--yes');
    expect([exitCode, json.outcome, changesOf(json)]).toEqual([
      0,
      'destroyed',
      ['delete Ingress/web', `delete Namespace/${prefix}-1`],
    ]);
    expect(await destroyed(await release([], { namespace: `${prefix}-1` }))).toMatchObject({ outcome: 'unchanged' });
    expect([await exists(`${prefix}-1`), await exists(`${prefix}-2`)]).toEqual([false, true]);
  });

  it.concurrent('shares a namespace under a release name of its own, and leaves the others', async () => {
    const namespace = uniqueName('previews');
    const [one, two] = await Promise.all(
      ['1', '2'].map((number) =>
        release([configMap(`c-${number}`)], { namespace, release: `billing-\${NO_PR:-${number}}` }),
      ),
    );
    await succeed(one);
    await succeed(two);
    expect(await destroyed(one)).toEqual({
      outcome: 'destroyed',
      deleted: ['ConfigMap/c-1'],
      left: { [`Namespace/${namespace}`]: expect.stringContaining('it also holds the release "billing-2"') },
    });
    expect((await destroyed(one)).outcome).toBe('unchanged');
    expect((await contents(namespace)).filter((name) => !/c-2|billing-2/.test(name))).toEqual([]);
    expect((await destroyed(two)).left).toEqual({ [`Namespace/${namespace}`]: 'this release did not make it' });
    expect(await contents(namespace)).toEqual([]);
  });
});

withCluster('ship destroy', () => {
  it.concurrent('removes what its dry run names, and says what it leaves', async ({ onTestFinished }) => {
    const [namespace, other, visited] = [await createNamespace('destroy'), uniqueName('other'), uniqueName('visited')];
    const definition = crd('Widget', `${uniqueName('destroy')}.example`);
    const proxy = await startFaultProxy();
    onTestFinished(async () => {
      proxy.close();
      await kubectl('delete', 'crd', definition.metadata.name, '--wait=false');
    });
    const objects = [
      ...[other, visited].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
      ...[definition, deployment('web'), configMap('lost')],
      { ...configMap('kept'), metadata: { name: 'kept', annotations: { 'helm.sh/resource-policy': 'keep' } } },
    ];
    const shop = await release([...objects, await idleClaim(onTestFinished)], { namespace });
    await succeed(shop);
    await shop.change(objects);
    await succeed(shop);
    const widget = {
      apiVersion: `${definition.spec.group}/v1`,
      kind: 'Widget',
      metadata: { name: 'w', namespace: visited },
    };
    await succeed(await release([configMap('lost'), widget], { namespace, name: 'heir' }), { adopt: true });

    const plan = await destroyed(shop, { dryRun: true, kubeconfig: proxy.kubeconfig });
    expect(proxy.writes()).toEqual([]);
    expect(plan).toEqual({
      outcome: 'planned',
      deleted: ['Deployment/web', `Namespace/${other}`, 'PersistentVolumeClaim/data'],
      left: {
        'ConfigMap/kept': 'it is marked helm.sh/resource-policy: keep',
        'ConfigMap/lost': `it belongs to the release "heir" of the namespace ${namespace} now`,
        [`Namespace/${namespace}`]: 'this release did not make it',
        [`Namespace/${visited}`]: `it also holds the release "heir" of the namespace ${namespace}`,
        [`CustomResourceDefinition/${definition.metadata.name}`]: expect.stringContaining("everyone's objects"),
      },
    });
    expect(await destroyed(shop)).toEqual({ ...plan, outcome: 'destroyed' });
    expect((await contents(namespace)).filter((name) => !name.includes('heir'))).toEqual([
      'configmap/kept',
      'configmap/lost',
    ]);
    expect([await exists(other), await exists(visited)]).toEqual([false, true]);
  });

  it.concurrent('is stuck after a second signal, and says how to go on', async ({ onTestFinished }) => {
    const namespace = await createNamespace('signalled');
    const [shop, proxy] = await Promise.all([release([configMap('c')], { namespace }), startFaultProxy()]);
    onTestFinished(proxy.close);
    await succeed(shop);
    const { child, result } = await startShip(shop, ['destroy', '--output=json', '--kubeconfig', proxy.kubeconfig]);
    let signals: NodeJS.Timeout | undefined;
    onTestFinished(() => clearInterval(signals));
    // No answer comes from then on, so the first signal leaves it trying to free its lock.
    proxy.intercept(({ method }) => {
      if (method === 'DELETE') signals ??= setInterval(() => child.kill('SIGINT'), 100);
      return signals && { after: () => result };
    });
    const { exitCode, stdout } = await result;
    expect([exitCode, JSON.parse(stdout)]).toMatchObject([
      4,
      { outcome: 'stuck', failure: { remedy: expect.stringContaining('ship destroy again') } },
    ]);
  });

  it.concurrent.runIf(exhaustive)(
    'can be killed after each of its deletions and run again',
    async ({ onTestFinished }) => {
      const namespace = await createNamespace('killed');
      const [shop, proxy] = await Promise.all([
        release([job('once'), configMap('c')], { namespace }),
        startFaultProxy(),
      ]);
      onTestFinished(proxy.close);
      await succeed(shop);
      const killedAt = async (pattern) => {
        const { child, result } = await startShip(shop, ['destroy', '--kubeconfig', proxy.kubeconfig]);
        proxy.fail(({ method, path }) => method === 'DELETE' && pattern.test(path), {
          after: () => child.kill('SIGKILL'),
        });
        expect((await result).signal).toBe('SIGKILL');
      };
      await killedAt(/jobs/);
      expect(changesOf(await succeed(shop))).toEqual(['create Job/once']);
      await killedAt(/configmaps\/ship\./);
      await destroyed(shop);
      expect(await contents(namespace)).toEqual([]);
    },
  );

  it.concurrent('lists the permissions that it lacks before it deletes anything, and names a finalizer that holds it up', async () => {
    const held = { ...configMap('held'), metadata: { name: 'held', finalizers: ['example.com/hold'] } };
    const shop = await release([service('web'), held], { namespace: await createNamespace('held') });
    await succeed(shop);
    const rules = [{ apiGroups: ['*'], resources: ['leases', 'configmaps', 'secrets'], verbs: ['*'] }];
    await expect(destroyed(shop, { kubeconfig: await userWith(shop.namespace, rules) })).rejects.toThrow(
      /get, delete: services/,
    );
    expect((await shop.get('configmap/held')).metadata.deletionTimestamp).toBeUndefined();

    await expect(destroyed(shop, { deadline: 1 })).rejects.toThrow(/waits for example.com\/hold/);
    await kubectl(
      'patch',
      'configmap/held',
      '--patch={"metadata":{"finalizers":null}}',
      '--type=merge',
      '--namespace',
      shop.namespace,
    );
    await destroyed(shop);
    expect(await contents(shop.namespace)).toEqual([]);
  });
});

withCluster('ship destroy', () =>
  withProgram('helm')('of a Helm release', () => {
    it('has Helm uninstall it', async () => {
      const files = {
        'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
        'chart/templates/all.yaml': yamlOf([configMap('c')]),
      };
      const namespace = await createNamespace('charted');
      const shop = await release([], { namespace, files, delivery: 'helm', manifests: { chart: 'chart' } });
      await succeed(shop);
      expect(await contents(namespace)).toContain('secret/sh.helm.release.v1.shop.v1');
      expect(await destroyed(shop)).toMatchObject({ outcome: 'destroyed', deleted: ['ConfigMap/c'] });
      expect(await contents(namespace)).toEqual([]);
    });
  }),
);

it('refuses to destroy where the push is the deploy', async () => {
  expect(await shipJson(await release([], { delivery: 'none' }), 'destroy')).toMatchObject({
    exitCode: 2,
    failure: { reason: 'NotDestroyable', remedy: expect.stringContaining('from Git') },
  });
});
