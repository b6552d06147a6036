import { expect, it, onTestFinished } from 'vitest';
import { startFaultProxy } from '../../support/fault-proxy.js';
import { BREAKABLE, breakWith, crd, replicaSetsOf, run, service, succeed } from '../../support/in-process.js';
import { changesOf, configMap, deployment, podTemplate, release } from '../../support/releases.js';
import { kubectl, uniqueName, withCluster, withSimulatedNode } from '../../support/sandbox.js';

const removeAfter = (...objects) =>
  onTestFinished(async () => {
    const names = objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
    await kubectl('delete', ...names, '--wait=false', '--ignore-not-found');
  });
const RBAC = 'rbac.authorization.k8s.io/v1';

withCluster('a first release', () => {
  it('is planned into namespaces that do not exist, and goes in from what is needed to what needs it', async () => {
    const [group, other] = [`${uniqueName('order')}.example`, uniqueName('other')];
    const definition = crd('Widget', group);
    const webhook = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
    const pod = (name, spec) => ({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name },
      spec: podTemplate(name, {}, spec).spec,
    });
    const objects = [
      { ...webhook, metadata: { name: group } },
      { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'w' }, spec: { size: 1 } },
      pod('named', { serviceAccountName: 'robot' }),
      pod('plain', {}),
      service('web'),
      { ...configMap('c'), metadata: { name: 'c', namespace: other } },
      { apiVersion: RBAC, kind: 'RoleBinding', metadata: { name: 'r' }, roleRef: { kind: 'Role', name: 'r' } },
      { apiVersion: RBAC, kind: 'Role', metadata: { name: 'r' } },
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'robot' } },
      definition,
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: other } },
    ];
    removeAfter(definition, objects[0]);
    const [shop, proxy] = await Promise.all([release(objects), startFaultProxy()]);
    onTestFinished(proxy.close);
    const { kubeconfig } = proxy;

    const plan = await succeed(shop, { dryRun: true, kubeconfig });
    expect(plan.steps.find(({ name }) => name === 'validate').details).toMatch(
      /its CRD comes in this release\): Widget\/w\n.*its namespace does not exist yet\): Pod\/named/,
    );
    expect(proxy.writes()).toEqual([]);
    expect(changesOf(await succeed(shop, { kubeconfig }))).toEqual(changesOf(plan));

    const applied = proxy
      .writes()
      .filter(({ method, path, status }) => method === 'PATCH' && status < 300 && !path.includes('/ship.'));
    const kinds = applied.map(({ body }) => JSON.parse(body).kind);
    expect([2, 2, 2, 1, 3, 1].map((size) => kinds.splice(0, size).sort().join())).toEqual([
      'CustomResourceDefinition,Namespace',
      'Role,ServiceAccount',
      'ConfigMap,RoleBinding',
      'Service',
      'Pod,Pod,Widget',
      'ValidatingWebhookConfiguration',
    ]);
    expect((await succeed(shop)).outcome).toBe('unchanged');
  });

  it('is refused in validate for a typo, and for a namespace that nothing makes', async () => {
    const lost = { ...configMap('lost'), metadata: { name: 'lost', namespace: uniqueName('nowhere') } };
    const { findings } = await run(await release([{ ...configMap('typo'), dta: {} }, lost]), { dryRun: true });
    expect(findings.filter(({ rule }) => rule === 'admission')).toMatchObject([
      { object: 'ConfigMap/typo', line: 1, message: expect.stringContaining('dta') },
      { object: 'ConfigMap/lost', reason: 'NamespaceMissing' },
    ]);
  });
});

withCluster('a custom resource', () => {
  it('may use a field or a version that its CRD gains in the same release, and survives the undo', async () => {
    const group = `${uniqueName('grow')}.example`;
    const number = { type: 'integer' };
    const widget = (version, spec) => ({
      apiVersion: `${group}/${version}`,
      kind: 'Widget',
      metadata: { name: 'w' },
      spec,
    });
    removeAfter(crd('Widget', group));
    const shop = await release([crd('Widget', group, { a: number }), widget('v1', { a: 1 })], BREAKABLE);
    await succeed(shop);
    await shop.change([crd('Widget', group, { a: number, b: number }), widget('v1', { a: 1, b: 2 })]);
    await succeed(shop);

    await breakWith(shop, [crd('Widget', group, { a: number, b: number }, ['v1', 'v2']), widget('v2', { a: 3, b: 2 })]);
    const undone = await run(shop);
    expect([undone.outcome, undone.failure.step, changesOf(undone)[1]]).toEqual([
      'undone',
      'verify',
      'update Widget/w',
    ]);
    const path = `/apis/${group}/v1/namespaces/${shop.namespace}/widgets/w`;
    expect(JSON.parse(await kubectl('get', '--raw', path)).spec).toEqual({ a: 1, b: 2 });
  });
});

// A real cluster may have the operators, for whose CRDs these stand in.
withSimulatedNode('a SealedSecret or an ExternalSecret', () => {
  it('passes through, and its content restarts the pods that use the Secret', async () => {
    const text = { type: 'string' };
    const store = { type: 'object', properties: { name: text, kind: { ...text, default: 'SecretStore' } } };
    const definitions = [
      crd('SealedSecret', 'bitnami.com'),
      crd('ExternalSecret', 'external-secrets.io', { secretStoreRef: store }),
    ];
    removeAfter(...definitions);
    const objects = (sealed, name) => [
      ...definitions,
      {
        apiVersion: 'bitnami.com/v1',
        kind: 'SealedSecret',
        metadata: { name: 'a' },
        spec: { encryptedData: { key: sealed } },
      },
      {
        apiVersion: 'external-secrets.io/v1',
        kind: 'ExternalSecret',
        metadata: { name: 'b' },
        spec: { secretStoreRef: { name } },
      },
      deployment('web', { envFrom: ['a', 'b'].map((name) => ({ secretRef: { name } })) }, { replicas: 0 }),
    ];
    // No operator is there to write a status.
    const health = ['SealedSecret', 'ExternalSecret'].map((kind) => ({ kind, ready: { path: 'kind', equals: kind } }));
    const shop = await release(objects('AgB1', 'vault'), { health });
    await succeed(shop);
    expect((await succeed(shop)).outcome).toBe('unchanged');
    await shop.change(objects('AgB2', 'vault'));
    expect(changesOf(await succeed(shop))).toEqual(['update Deployment/web', 'update SealedSecret/a']);
    await shop.change(objects('AgB2', 'cloud'));
    expect(changesOf(await succeed(shop))).toEqual(['update Deployment/web', 'update ExternalSecret/b']);
    expect(await replicaSetsOf(shop)).toHaveLength(3);
  });
});
