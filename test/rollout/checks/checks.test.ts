import { createServer } from 'node:http';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect } from '../../../src/kubernetes/client/connect.js';
import { refOf } from '../../../src/kubernetes/objects/object.js';
import { accessToCheck } from '../../../src/rollout/checks/checks.js';
import { routesTo } from '../../../src/rollout/checks/service.js';
import { accessToFollow } from '../../../src/rollout/describe.js';
import { follow } from '../../../src/rollout/follow.js';
import { verify } from '../../../src/tasks/verify.js';
import { startFaultProxy } from '../../support/fault-proxy.js';
import { kubectl, scratch, withSimulatedNode } from '../../support/sandbox.js';
import { failureOf, restricted, serviceFor, stage, workload } from '../releases.js';

const has = (text) => expect.stringContaining(text);

function contextOf(checks, { cluster = undefined, namespace = 'shop', soakMs = 0, dir = '.', log = () => {} } = {}) {
  const verify = checks.map((check) => ({ timeoutMs: 20_000, retries: 0, ...check }));
  const environment = {
    delivery: 'apply',
    name: 'staging',
    release: 'billing',
    soakMs,
    deadlineMs: 30_000,
    restarts: 2,
    health: [],
    verify,
  };
  const logger = { signal: new AbortController().signal, progress() {}, warn() {}, log };
  const clients = { cluster: async () => cluster ?? { now: Date.now }, namespace: async () => namespace };
  return { ...logger, ...clients, project: { dir, environment }, intent: { action: 'deploy' }, access: new Set() };
}

async function run(checks, { applied = [], verdicts = [], ...more } = {}) {
  const context = contextOf(checks, more);
  return verify.run((await verify.plan({ applied, verdicts, urls: ['https://shop.test'] }, context)).plan, context);
}

describe('the plan', () => {
  const plan = (checks, soakMs) => verify.plan({ applied: [], verdicts: [] }, contextOf(checks, { soakMs }));

  test('is skipped with no soak and no checks', async () => {
    expect((await plan([], 0)).skip).toBe('no soak and no checks');
  });

  test("lists the checks without a URL's secrets", async () => {
    const checks = [
      { http: { service: 'api', port: 80, path: '/readyz' } },
      { http: { url: 'https://me:pw@shop.test/a?token=t' } },
      { run: ['npm', 'test'] },
    ];
    expect(await plan(checks, 10_000)).toMatchObject({
      summary: 'would soak for 10s, then run 3 checks',
      details: 'GET Service/api:80/readyz\nGET https://shop.test/a\nrun npm test',
    });
  });
});

describe('a check on a URL', () => {
  let flaky = 0;
  const server = createServer(({ url, headers }, response) => {
    if (url === '/hang') return;
    const status = url === '/flaky' && flaky++ > 0 ? 200 : ({ '/flaky': 503, '/down': 500, '/moved': 302 }[url] ?? 200);
    response.writeHead(status).end(`hello ${headers.authorization ?? ''}\n`);
  });
  beforeAll(() => new Promise((resolve) => server.listen(0, '127.0.0.1', resolve)));
  afterAll(() => {
    server.close();
    server.closeAllConnections();
  });
  const check = (path, http = {}, more = {}, login = '') =>
    failureOf(run([{ http: { url: `http://${login}127.0.0.1:${server.address().port}${path}`, ...http }, ...more }]));

  test.each([
    ['/', { contains: 'hello' }, {}, undefined],
    ['/moved', { status: 302 }, {}, undefined],
    ['/flaky', {}, { retries: 1 }, undefined],
    ['/moved', {}, {}, 'UnexpectedStatus'],
    ['/', { contains: 'bye' }, {}, 'UnexpectedBody'],
    ['/hang', {}, { timeoutMs: 50 }, 'Timeout'],
  ])('%s with %j and %j: %s', async (path, http, more, reason) => {
    expect((await check(path, http, more))?.reason).toBe(reason);
  });

  test('tells the last answer', async () => {
    expect(await check('/down', {}, { retries: 1 })).toMatchObject({
      message: has('/down" failed in 2 attempts: it answered 500, not 2xx'),
      logs: ['hello'],
    });
  });

  test('sends the login in the URL, and keeps it out of the failure', async () => {
    expect(await check('/', { contains: btoa('me:p@ssword') }, {}, 'me:p%40ssword@')).toBeUndefined();
    expect((await check('/down', {}, {}, 'me:p%40ssword@')).logs).toEqual(['hello Basic ***']);
  });
});

describe('a command', () => {
  const node = (script) => ({ run: [process.execPath, '-e', script] });

  test("runs in the project's folder with the release's facts", async () => {
    const [dir, lines] = [scratch(), []];
    await run([node('console.log(process.cwd(), process.env.SHIP_NAMESPACE, process.env.SHIP_URL)')], {
      dir,
      log: (line) => lines.push(line),
    });
    expect(lines).toEqual([has(`${dir} shop https://shop.test`)]);
  });

  test('fails with its output, and no later check runs', async () => {
    const lines = [];
    const checks = [node('console.log("no orders"); process.exit(3)'), node('console.log("later")')];
    expect(await failureOf(run(checks, { log: (line) => lines.push(line) }))).toMatchObject({
      reason: 'CommandFailed',
      message: has('code 3'),
      logs: ['no orders'],
    });
    expect(lines).toEqual(['no orders']);
  });
});

withSimulatedNode('a check on a Service', () => {
  const http = { service: 'api', path: '/' };
  const leastAccess = (namespace) => accessToCheck([{ http }], namespace, { denied: async (all) => all }, {});

  test.concurrent('goes through the Service, and explains a wrong name, port or permission', async ({
    onTestFinished,
  }) => {
    const place = await stage(onTestFinished);
    const { cluster, namespace, options, apply } = place;
    const applied = await apply(serviceFor('api'), workload('api'));
    const release = { cluster, namespace, applied, verdicts: await follow(cluster, applied, options) };
    const limited = (access) => restricted(place, access, onTestFinished);
    const access = [...(await leastAccess(namespace)), ...accessToFollow(applied)];
    const unable = access.filter(({ subresource }) => !subresource);
    expect(await run([{ http }], { ...release, cluster: await limited(unable) })).toEqual({
      verified: [],
      emptied: [],
    });
    expect(
      await run([{ http, retries: 2 }, { http: { ...http, port: 80 } }], {
        ...release,
        cluster: await limited(access),
      }),
    ).toEqual({ verified: ['GET Service/api/', 'GET Service/api:80/'], emptied: [] });
    expect(await failureOf(run([{ http: { ...http, service: 'apo' } }], release))).toMatchObject({
      reason: 'NotFound',
      object: 'Service/apo',
    });
    expect(await failureOf(run([{ http: { ...http, port: 'wbe' } }], release))).toMatchObject({
      remedy: 'Did you mean "web"?',
    });
  });

  test.concurrent.for([
    ['', { verified: ['GET Service/api/'] }],
    ['http-500', { reason: 'UnexpectedStatus' }],
  ])('goes by port forwarding where the proxy cannot reach pods: %s', async ([fault, expected], { onTestFinished }) => {
    const [{ cluster, namespace, options, apply }, proxy] = await Promise.all([
      stage(onTestFinished),
      startFaultProxy(),
    ]);
    onTestFinished(proxy.close);
    const applied = await apply(serviceFor('api'), workload('api', { fault }));
    const release = { namespace, applied, verdicts: await follow(cluster, applied, options) };
    const message = 'error trying to reach service: dial tcp 10.244.0.9:8080: i/o timeout';
    proxy.intercept(({ path }) => (path.includes('/proxy') ? { refuse: 503, message } : undefined));
    const walled = await connect({ kubeconfig: proxy.kubeconfig, warn() {} });
    onTestFinished(() => walled.close());
    const checked = (client) =>
      run([{ http, retries: 0 }], { ...release, cluster: client }).catch(
        (error) => error.failure ?? Promise.reject(error),
      );
    expect(await checked({ ...cluster, proxyGet: walled.proxyGet })).toMatchObject(expected);
    // This proxy takes no WebSocket, so nothing is left.
    expect(await checked(walled)).toEqual({ verified: [], emptied: [] });
  });

  test.concurrent('is not answered by an old pod that still gets requests', async ({ onTestFinished }) => {
    const place = await stage(onTestFinished);
    const { cluster, namespace, options, apply } = place;
    const service = serviceFor('api');
    service.spec.publishNotReadyAddresses = true;
    const container = { lifecycle: { preStop: { sleep: { seconds: 25 } } } };
    await follow(cluster, await apply(service, workload('api', { container })), options);
    const old = refOf((await cluster.list({ apiVersion: 'v1', kind: 'Pod', namespace }))[0]);
    const hold = (finalizers) => cluster.patch(old, { metadata: { finalizers } });
    await hold(['example.com/hold']);
    onTestFinished(() => hold(null).catch(() => {}));

    const applied = await apply(workload('api', { fault: 'http-500' }));
    const verdicts = await follow(cluster, applied, options);
    expect(verdicts[0].stopping).toBe(1);
    const release = { ...options, namespace, pods: new Set(Object.keys(verdicts[0].restarts)) };
    expect(await routesTo(cluster, http, release)).toMatchObject({ proxied: { kind: 'Pod', port: 8080 } });
    expect(await failureOf(run([{ http }], { cluster, namespace, applied, verdicts }))).toMatchObject({
      message: has('answered 500'),
    });

    // Without pods/proxy, the Service is asked once the old pod is gone.
    const limited = await restricted(place, await leastAccess(namespace), onTestFinished);
    expect(await failureOf(routesTo(limited, http, { ...release, deadlineMs: 1500 }))).toMatchObject({
      reason: 'DeadlineExceeded',
      message: has(old.name),
    });
    const target = routesTo(limited, http, release);
    await hold(null);
    await kubectl('delete', 'pod', old.name, '--namespace', namespace, '--force', '--ignore-not-found');
    expect(await target).toEqual({ proxied: { kind: 'Service', namespace, name: 'api', port: 'web' } });
  });
});
