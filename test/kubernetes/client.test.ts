import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { connect, readOnly } from '../../src/kubernetes/client/connect.js';
import { Requests } from '../../src/kubernetes/client/requests.js';
import { Server } from '../../src/kubernetes/client/server.js';
import { findTarget } from '../../src/kubernetes/client/target.js';
import { BUILT_IN_KINDS } from '../../src/kubernetes/objects/built-in-kinds.js';
import { refOf } from '../../src/kubernetes/objects/object.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { createNamespace, kubectlApply, sandbox, uniqueName, withCluster } from '../support/sandbox.js';

withCluster('the cluster client', () => {
  let namespace;
  let direct;
  beforeAll(async () => {
    namespace = await createNamespace('client');
    direct = await connect({ kubeconfig: sandbox.kubeconfig, warn() {} });
    return direct.close;
  });

  const make = (apiVersion, kind, rest = {}, metadata = {}) => ({
    apiVersion,
    kind,
    metadata: { name: uniqueName('o'), namespace, ...metadata },
    ...rest,
  });
  const configMap = (metadata = {}) => make('v1', 'ConfigMap', { data: { a: '1' } }, metadata);
  const isWrite = ({ write }) => write;

  async function proxied(options = {}) {
    const proxy = await startFaultProxy(options);
    const warnings = [];
    const cluster = await connect({ kubeconfig: proxy.kubeconfig, warn: (message) => warnings.push(message) });
    onTestFinished(() => {
      cluster.close();
      proxy.close();
    });
    return { proxy, cluster, warnings };
  }

  test('knows the built-in kinds as the server does', async () => {
    const requests = new Requests(new Server(findTarget({ kubeconfig: sandbox.kubeconfig }), () => {}));
    onTestFinished(() => requests.server.close());
    for (const { apiVersion, kind, plural, namespaced } of BUILT_IN_KINDS) {
      const path = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
      const { resources } = await requests.json({ path, subject: { action: 'discover' } });
      expect(resources).toContainEqual(expect.objectContaining({ kind, name: plural, namespaced }));
    }
  });

  test('writes plain JSON without discovery, and a reader cannot write', async () => {
    const { proxy, cluster } = await proxied();
    const ingress = [{ from: [{ podSelector: {} }] }];
    const policy = make('networking.k8s.io/v1', 'NetworkPolicy', { spec: { podSelector: {}, ingress } });
    const reader = readOnly(cluster);
    expect((await reader.tryApply(policy)).spec.ingress).toEqual(ingress);
    expect(await reader.get(refOf(policy))).toBeUndefined();
    for (const write of ['apply', 'create', 'replace', 'patch', 'delete', 'guarded'])
      expect(write in reader).toBe(false);
    expect((await cluster.apply(policy)).metadata.managedFields[0].manager).toBe('ship');
    expect(proxy.requests.map(isWrite)).toEqual([false, false, true]);
    expect([await cluster.delete(refOf(policy)), await cluster.delete(refOf(policy))]).toEqual([true, false]);
    for (const name of ['', '..', undefined])
      await expect(cluster.delete({ ...refOf(policy), name }, { uid: 'x' })).rejects.toMatchObject({
        failure: { reason: 'InvalidName' },
      });
  });

  test('asks about a group once, and finds a kind that came later', async () => {
    const { proxy, cluster } = await proxied();
    const group = `${uniqueName('g')}.example.com`;
    const widget = make(`${group}/v1`, 'Widget');
    expect(await Promise.all([cluster.resource(widget), cluster.resource(widget)])).toEqual([undefined, undefined]);
    expect(proxy.requests).toHaveLength(1);
    await expect(cluster.apply(widget)).rejects.toMatchObject({ status: 404, failure: { reason: 'UnknownKind' } });
    const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
    const spec = { group, scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgetry' }, versions };
    const crd = await direct.create(
      make('apiextensions.k8s.io/v1', 'CustomResourceDefinition', { spec }, { name: `widgetry.${group}` }),
    );
    onTestFinished(() => direct.delete(refOf(crd)));
    await expect.poll(() => cluster.resource(widget)).toMatchObject({ plural: 'widgetry' });
    const asked = proxy.requests.length;
    await cluster.resource(widget);
    expect(proxy.requests).toHaveLength(asked);
  });

  test('lists in pages, and starts over when the snapshot expires', async () => {
    const { proxy, cluster } = await proxied();
    await Promise.all(Array.from({ length: 501 }, () => direct.create(configMap({ labels: { many: 'yes' } }))));
    const query = { apiVersion: 'v1', kind: 'ConfigMap', namespace, labelSelector: 'many in (yes)' };
    const listed = await cluster.list(query);
    expect([listed.length, proxy.requests.length]).toEqual([501, 2]);
    expect(listed[500]).toMatchObject({ apiVersion: 'v1', kind: 'ConfigMap' });
    proxy.fail(({ query }) => query.has('continue'), { refuse: 410 });
    expect(await cluster.list(query)).toEqual(listed);
  });

  test('passes each warning on once', async () => {
    const { cluster, warnings } = await proxied();
    const service = make('v1', 'Service', { spec: { clusterIP: 'None', sessionAffinity: 'ClientIP' } });
    await cluster.tryApply(service);
    await cluster.tryApply(service);
    expect(warnings).toEqual([expect.stringContaining('headless')]);
  });

  test('a field of the wrong type or name is refused at once, though the status may be 500', async () => {
    const { proxy, cluster } = await proxied();
    for (const rest of [{ data: { a: 1 } }, { daat: {} }, { binaryData: { a: '!' } }])
      await expect(cluster.tryApply(make('v1', 'ConfigMap', rest))).rejects.toMatchObject({
        failure: { object: expect.stringMatching(/^ConfigMap\//), remedy: 'Fix the field that the message names.' },
      });
    expect(proxy.requests).toHaveLength(3);
  });

  test.each([
    [{ stringData: { a: 73519846 } }, 'expected string'],
    [{ data: { a: '73519846!' } }, 'base64'],
    [{ type: 'kubernetes.io/dockerconfigjson', stringData: { '.dockerconfigjson': '73519846' } }, '.dockerconfigjson'],
  ])('an error about a Secret holds none of its values (%#)', async (rest, hint) => {
    const error = await direct.tryApply(make('v1', 'Secret', rest)).catch((error) => error);
    expect(error.message).toContain(hint);
    expect(JSON.stringify(error)).not.toContain('73519846');
  });

  test('names what a user may not do, confirming only the gaps', async () => {
    const as = uniqueName('user');
    const apiGroup = 'rbac.authorization.k8s.io';
    const role = make(`${apiGroup}/v1`, 'Role', {
      rules: [{ apiGroups: [''], resources: ['pods', 'pods/log'], verbs: ['get', 'list'] }],
    });
    const roleRef = { apiGroup, kind: 'Role', name: role.metadata.name };
    await kubectlApply([
      role,
      make(`${apiGroup}/v1`, 'RoleBinding', { roleRef, subjects: [{ apiGroup, kind: 'User', name: as }] }),
    ]);
    const { proxy, cluster } = await proxied({ user: { as } });
    const pods = { verb: 'get', group: '', resource: 'pods', namespace };
    await expect.poll(() => cluster.denied([pods])).toEqual([]);
    proxy.requests.length = 0;
    const gaps = [
      { ...pods, verb: 'delete' },
      { ...pods, namespace: undefined },
    ];
    expect(await cluster.denied([pods, { ...pods, verb: 'list' }, { ...pods, subresource: 'log' }, ...gaps])).toEqual(
      gaps,
    );
    expect([proxy.requests.length, proxy.writes().length]).toEqual([3, 0]);
    await expect(cluster.apply(make('v1', 'Secret'))).rejects.toThrow(
      `${as} may not patch secrets in namespace ${namespace}`,
    );
    const watch = cluster.watch({ apiVersion: 'v1', kind: 'Secret', namespace }, {}, new AbortController().signal);
    await expect(watch).rejects.toMatchObject({ status: 403 });
  });

  test("any status through the server's proxy is an answer, and a path cannot leave it", async () => {
    const { proxy, cluster } = await proxied();
    proxy.fail(() => true, { refuse: 503 });
    const to = { kind: 'Service', namespace, name: 'web', port: 80, path: '/../../é x?a=1' };
    expect((await cluster.proxyGet(to)).status).toBe(503);
    expect(proxy.requests.map(({ path }) => path)).toEqual([
      `/api/v1/namespaces/${namespace}/services/web:80/proxy/%C3%A9%20x`,
    ]);
  });

  describe.each([true, false])('on a rough network (HTTP/2: %s)', (http2) => {
    test('a write outlasts drops, refusals and a restart, and its guard is asked each time', async () => {
      const { proxy, cluster } = await proxied({ http2 });
      await cluster.version();
      const faults = [{ drop: 'before' }, { refuse: 429 }, { refuse: 500 }, { drop: 'after' }];
      proxy.intercept(() => faults.shift());
      let asked = 0;
      const object = configMap();
      expect((await cluster.guarded(async () => void asked++).apply(object)).data).toEqual({ a: '1' });
      expect(asked).toBe(5);
      proxy.stop();
      proxy.fail(() => true, { refuse: 403 });
      setTimeout(proxy.resume, 700);
      expect(await cluster.get(refOf(object))).toMatchObject(object);
    });

    test('a write whose answer is lost stays truthful', async () => {
      const { proxy, cluster } = await proxied({ http2 });
      const lose = (after?) => proxy.fail(isWrite, { drop: 'after', after });
      await cluster.version();
      const object = configMap({ finalizers: ['a.io/a', 'a.io/b'] });
      const ref = refOf(object);
      lose();
      await expect(cluster.create(object)).rejects.toMatchObject({ status: 409 });
      lose();
      await expect(cluster.replace({ ...(await direct.get(ref)), data: {} })).rejects.toMatchObject({ status: 409 });
      lose();
      await expect(cluster.patch(ref, [{ op: 'remove', path: '/metadata/finalizers/0' }])).rejects.toMatchObject({
        status: 409,
      });
      expect((await direct.get(ref)).metadata.finalizers).toEqual(['a.io/b']);
      await cluster.patch(ref, { metadata: { finalizers: null } });
      lose(() => direct.create(configMap({ name: ref.name })));
      expect(await cluster.delete(ref)).toBe(true);
      expect(await direct.get(ref)).toBeDefined();
    });

    test('a watch resumes after a cut, and lists again after a 410', async () => {
      const { proxy, cluster } = await proxied({ http2 });
      const object = configMap();
      const events = [];
      const stop = new AbortController();
      const watching = cluster.watch(
        { apiVersion: 'v1', kind: 'ConfigMap', namespace, fieldSelector: `metadata.name=${object.metadata.name}` },
        { reset: (all) => events.push(all.length), change: (type) => events.push(type) },
        stop.signal,
      );
      await expect.poll(() => events).toEqual([0]);
      await direct.create(object);
      await expect.poll(() => events).toEqual([0, 'ADDED']);
      expect(proxy.cutWatches()).toBe(1);
      await direct.patch(refOf(object), { data: { a: '2' } });
      await expect.poll(() => events).toEqual([0, 'ADDED', 'MODIFIED']);
      proxy.fail(({ watch }) => watch, { refuse: 410 });
      proxy.cutConnections();
      await expect.poll(() => events).toEqual([0, 'ADDED', 'MODIFIED', 1]);
      stop.abort();
      await watching;
    });
  });
});
