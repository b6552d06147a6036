import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../src/kubernetes/client/connect.js';
import { redact } from '../../src/system/redact.js';
import { scratch } from '../support/sandbox.js';
import { forwardProxy, loopbackCertificate, selfSigned, serve } from '../support/servers.js';

const ref = (name = 'a') => ({ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'n', name });
const object = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'n', name } });
const echo = ({ url, headers }, response) => response.end(JSON.stringify({ url, headers }));

/** A client of a stand-in server. */
async function client(server, { cluster = {}, user = {}, dir = scratch() } = {}) {
  const kubeconfig = join(dir, 'kubeconfig');
  const config = {
    'current-context': 'x',
    clusters: [
      { name: 'x', cluster: { server, 'certificate-authority-data': btoa(loopbackCertificate().cert), ...cluster } },
    ],
    users: [{ name: 'x', user }],
    contexts: [{ name: 'x', context: { cluster: 'x', user: 'x' } }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  const connected = await connect({ kubeconfig, warn() {} });
  onTestFinished(connected.close);
  return { ...connected, kubeconfig };
}

describe.each(['h2', 'https'] as const)('over %s', (protocol) => {
  test("keeps the server's path prefix, encodes names and impersonates, through a proxy", async () => {
    const certificate = selfSigned('DNS:inner.invalid');
    const server = await serve(protocol, echo, certificate);
    const proxy = await forwardProxy(server.port);
    const cluster = await client(`${server.url}/k8s/c-1/`, {
      cluster: {
        'proxy-url': proxy.url,
        'tls-server-name': 'inner.invalid',
        'certificate-authority-data': btoa(certificate.cert),
      },
      user: { token: 'static-token', as: 'jo', 'as-groups': ['a', 'b'], 'as-user-extra': { 'x.io/y': ['z'] } },
    });
    expect(server.connections()).toBe(0);
    expect(await cluster.get(ref('a/b?c'))).toMatchObject({
      url: '/k8s/c-1/api/v1/namespaces/n/configmaps/a%2Fb%3Fc',
      headers: {
        authorization: 'Bearer static-token',
        'impersonate-user': 'jo',
        'impersonate-group': 'a, b',
        'impersonate-extra-x.io%2fy': 'z',
      },
    });
    await cluster.get(ref());
    expect(proxy.seen).toHaveLength(1);
    expect(redact('static-token')).toBe('***');
  });

  test('holds 32 requests in flight; the lock passes them, and a waiting one can be aborted', async () => {
    const held = [];
    let holding = true;
    const server = await serve(protocol, ({ url }, response) =>
      holding && !url.includes('leases') ? held.push(response) : response.end('{}'),
    );
    const cluster = await client(server.url);
    const all = Promise.all(Array.from({ length: 80 }, () => cluster.get(ref())));
    await expect.poll(() => held.length).toBe(32);
    await cluster.get({ ...ref(), apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' });
    await expect(cluster.get(ref(), { signal: AbortSignal.timeout(30) })).rejects.toMatchObject({
      name: 'TimeoutError',
    });
    expect(held).toHaveLength(32);
    holding = false;
    for (const response of held) response.end('{}');
    expect(await all).toHaveLength(80);
    expect(server.connections()).toBe(protocol === 'h2' ? 1 : 33);
  });

  test('a log that is cut short is read again', async () => {
    let calls = 0;
    const server = await serve(protocol, (_, response) =>
      calls++ ? response.end('whole') : response.write('wh', () => setTimeout(server.cut, 20)),
    );
    expect(await (await client(server.url)).logs({ namespace: 'n', name: 'p', container: 'c', lines: 5 })).toBe(
      'whole',
    );
  });

  test('an idle connection does not keep the process alive', async () => {
    const server = await serve(protocol, (_, response) => response.end('{"gitVersion":"v1"}'));
    Object.assign(server.server, { keepAliveTimeout: 0 });
    const { kubeconfig } = await client(server.url);
    const script = `const { connect } = await import('./src/kubernetes/client/connect.ts');
      console.log(await (await connect({ kubeconfig: process.argv[1] })).version());`;
    const { stdout } = await execa('node', ['--import=tsx', '--input-type=module', '-e', script, kubeconfig], {
      timeout: 60_000,
    });
    expect(stdout).toBe('v1');
  });
});

test('moves to a new connection after GOAWAY', async () => {
  const server = await serve('h2', (request, response) => {
    response.end('{}');
    request.stream.session.close();
  });
  const cluster = await client(server.url);
  for (let round = 0; round < 3; round++) expect(await cluster.get(ref())).toEqual({});
  expect(server.connections()).toBe(3);
});

test('pings a quiet connection, and leaves it only when it is dead', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  let calls = 0;
  let pings = 0;
  const server = await serve('h2', (_, response) => calls++ && response.end('{}'));
  server.server.on('session', (session) => session.on('ping', () => pings++));
  const proxy = await forwardProxy(server.port);
  const answer = (await client(server.url, { cluster: { 'proxy-url': proxy.url } })).get(ref());
  const beatUntil = async (done) => {
    while (!done()) {
      await new Promise((resolve) => setTimeout(resolve, 60));
      vi.advanceTimersByTime(2000);
    }
  };
  await beatUntil(() => pings >= 4 || calls > 1);
  expect(calls).toBe(1);
  proxy.freeze();
  await beatUntil(() => calls > 1);
  expect(await answer).toEqual({});
});

test('says what is wrong with a server that is down, untrusted, barred by the proxy or not Kubernetes', async () => {
  const server = await serve('h2', (_, response) => response.end('<html>Log in</html>'));
  const failure = async (cluster) => (await client(server.url, { cluster })).version().catch((error) => error.failure);
  expect((await failure({})).reason).toBe('NotKubernetes');
  expect((await failure({ 'certificate-authority-data': '' })).reason).toBe('CertificateRejected');
  expect((await failure({ 'proxy-url': (await forwardProxy(server.port, 407)).url })).message).toContain(
    'answered 407',
  );
  server.stop();
  expect((await failure({})).message).toBe(`Cannot reach 127.0.0.1:${server.port}: the connection was refused`);
});

test("tells the time by the server's clock", async () => {
  const server = await serve('h2', (_, response) =>
    response.writeHead(200, { date: 'Mon, 01 Jan 2001 12:00:00 GMT' }).end('{}'),
  );
  const cluster = await client(server.url);
  await cluster.get(ref());
  expect(new Date(cluster.now()).toISOString()).toMatch(/^2001-01-01T12/);
});

test('a guard is asked when its write is next, and may make requests itself', async () => {
  let writes = 0;
  const server = await serve('h2', ({ method }, response) => {
    if (method === 'PATCH') writes++;
    response.end('{}');
  });
  const cluster = await client(server.url);
  const guarded = cluster.guarded(async () => {
    await cluster.get(ref());
    if (writes > 0) throw new Error('lock lost');
  });
  const results = await Promise.allSettled(
    Array.from({ length: 200 }, (_, index) => guarded.apply(object(`o${index}`))),
  );
  expect(writes).toBeLessThanOrEqual(32);
  expect(results.filter(({ status }) => status === 'rejected')).toHaveLength(200 - writes);
});

test('a watch goes on from its bookmark, and lists again after an error event of 410', async () => {
  const event = (type, object) => `${JSON.stringify({ type, object })}\n`;
  const list = (resourceVersion) => JSON.stringify({ items: [], metadata: { resourceVersion } });
  const answers = [
    list('1'),
    event('BOOKMARK', { metadata: { resourceVersion: '7' } }),
    event('ERROR', { code: 410 }),
    list('9'),
  ];
  const from = [];
  const stop = new AbortController();
  const server = await serve('h2', ({ url }, response) => {
    from.push(/resourceVersion=(\d+)/.exec(url)?.[1]);
    answers.length > 0 ? response.end(answers.shift()) : stop.abort();
  });
  const watcher = { reset: vi.fn(), change: vi.fn() };
  await (await client(server.url)).watch({ apiVersion: 'v1', kind: 'Pod' }, watcher, stop.signal);
  expect(from).toEqual([undefined, '1', '7', undefined, '9']);
  expect([watcher.reset.mock.calls.length, watcher.change.mock.calls.length]).toEqual([2, 0]);
});

describe('credentials', () => {
  const apiVersion = 'client.authentication.k8s.io/v1';
  const plugin = (script, more = {}) => ({
    exec: { apiVersion, command: process.execPath, args: ['-e', script], ...more },
  });
  const accepting = (accepted) =>
    serve('h2', (request, response) =>
      request.headers.authorization === `Bearer ${accepted()}`
        ? echo(request, response)
        : response.writeHead(401).end(),
    );

  test('a plugin runs once for all requests, and again when its token is refused or has expired', async () => {
    const runs = join(scratch(), 'runs');
    const script = `fs.appendFileSync(process.env.RUNS, process.env.KUBERNETES_EXEC_INFO + '\\n');
      const token = 'token-' + fs.readFileSync(process.env.RUNS, 'utf8').trim().split('\\n').length;
      console.log(JSON.stringify({ apiVersion: '${apiVersion}', status: { token, expirationTimestamp: '2100-01-01T00:00:00Z' } }))`;
    let valid = 'token-1';
    const server = await accepting(() => valid);
    const cluster = await client(server.url, {
      user: plugin(script, { env: [{ name: 'RUNS', value: runs }], provideClusterInfo: true }),
    });
    const many = () => Promise.all(Array.from({ length: 40 }, () => cluster.get(ref())));
    await many();
    valid = 'token-2';
    await many();
    const infos = () => readFileSync(runs, 'utf8').trim().split('\n');
    expect(infos()).toHaveLength(2);
    expect(JSON.parse(infos()[0])).toMatchObject({
      apiVersion,
      spec: { interactive: false, cluster: { server: server.url } },
    });
    vi.setSystemTime('2101-01-01');
    onTestFinished(() => void vi.useRealTimers());
    // The server still wants the second token. The third run is for the expiry, the fourth for the refusal.
    await expect(cluster.get(ref())).rejects.toMatchObject({ status: 401 });
    expect(infos()).toHaveLength(4);
  });

  test.each([
    [
      plugin('console.error("log in first"); process.exit(1)'),
      { reason: 'CredentialPluginFailed', logs: ['log in first'] },
    ],
    [plugin('console.log("hunter2")'), { message: expect.stringMatching(/did not print JSON$/) }],
    [plugin('', { command: './absent', installHint: 'Get it.' }), { reason: 'ProgramMissing', remedy: 'Get it.' }],
    [{ token: 'two\nlines' }, { reason: 'InvalidKubeconfig' }],
    [{ token: 'refused' }, { reason: 'Unauthorized' }],
    [{ 'client-certificate-data': 'AAAA', 'client-key-data': 'AAAA' }, { reason: 'InvalidKubeconfig' }],
    [{ 'auth-provider': { name: 'gcp' } }, { remedy: expect.stringContaining('gke-gcloud-auth-plugin') }],
  ])('explains a login that fails (%#)', async (user, failure) => {
    const cluster = await client((await accepting(() => 'none')).url, { user });
    await expect(cluster.version()).rejects.toMatchObject({ failure });
  });

  test("an intermediate certificate is an authority, and its issuer's other ones are not", async () => {
    const root = selfSigned('DNS:root.invalid', 'root');
    const [own, other] = ['own', 'other'].map((name) => selfSigned('DNS:ca.invalid', name, root));
    const server = await serve('h2', echo, selfSigned('IP:127.0.0.1', 'server', own));
    const get = async ({ cert }) =>
      (await client(server.url, { cluster: { 'certificate-authority-data': btoa(cert) } })).get(ref());
    expect(await get(own)).toHaveProperty('url');
    await expect(get(other)).rejects.toThrow('certificate');
  });

  test('a token file is read again when its token is refused', async () => {
    const dir = scratch();
    let valid;
    const cluster = await client((await accepting(() => valid)).url, { dir, user: { tokenFile: 'token' } });
    for (valid of ['first', 'second']) {
      writeFileSync(join(dir, 'token'), `${valid}\r\n`);
      expect((await cluster.get(ref())).headers.authorization).toBe(`Bearer ${valid}`);
    }
  });

  test('sends an OIDC token that is still good', async () => {
    const token = ['{}', '{"exp":9999999999}', 'x'].map((part) => Buffer.from(part).toString('base64url')).join('.');
    const user = { 'auth-provider': { name: 'oidc', config: { 'id-token': token } } };
    const cluster = await client((await accepting(() => token)).url, { user });
    expect((await cluster.get(ref())).headers.authorization).toBe(`Bearer ${token}`);
  });

  test('presents a client certificate', async () => {
    const { cert, key } = selfSigned('DNS:jo.invalid', 'jo');
    const whoami = ({ socket }, response) => response.end(JSON.stringify(socket.getPeerCertificate().subject));
    const server = await serve('h2', whoami, { requestCert: true, ca: cert });
    const cluster = await client(server.url, {
      user: { 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) },
    });
    expect(await cluster.get(ref())).toEqual({ CN: 'jo' });
  });
});
