import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { afterEach, expect, test, vi } from 'vitest';
import { proxyFor } from '../../src/system/http/proxy.js';
import { request } from '../../src/system/http/request.js';
import { askedWaitMs, retryAfterMs, withRetries } from '../../src/system/http/retry.js';
import { backoffMs } from '../../src/system/retry.js';
import { forwardProxy, loopbackCertificate, selfSigned, serve } from '../support/servers.js';

afterEach(() => vi.unstubAllEnvs());

test('sends text and streams on one connection, and follows no redirect', async () => {
  const server = await serve('https', async (incoming, response) =>
    response.writeHead(307, { location: '/elsewhere' }).end(await text(incoming)),
  );
  for (const body of ['héllo', Readable.from(['hé', 'llo'])]) {
    const response = await request(server.url, { method: 'PUT', body, ca: loopbackCertificate().cert });
    expect([response.status, await response.text()]).toEqual([307, 'héllo']);
  }
  expect(server.connections()).toBe(1);
});

test('an untrusted certificate is not tried again, and the error holds no query', async () => {
  const server = await serve('https', () => {});
  const error = await withRetries(() => request(`${server.url}/?token=abc`)).catch((error) => error);
  expect(error.failure.reason).toBe('CertificateRejected');
  expect(error.message).not.toContain('abc');
  expect(server.connections()).toBe(1);
});

test('a body that is cut, silent, too long or aborted is an error', async () => {
  const server = await serve('http', (incoming, response) =>
    response.write('part', () => incoming.url === '/cut' && response.destroy()),
  );
  await expect((await request(`${server.url}/cut`)).text()).rejects.toMatchObject({ code: 'ECONNRESET' });
  const silent = request(server.url, { idleMs: 100 }).then((response) => response.text());
  await expect(silent).rejects.toMatchObject({ code: 'ETIMEDOUT', transient: true });
  await expect((await request(server.url)).text(2)).rejects.toThrow('more than 2 bytes');
  const stop = new AbortController();
  const response = await request(server.url, stop);
  stop.abort(new Error('enough'));
  await expect(response.text()).rejects.toThrow('enough');
});

test('retries a cut and a 503, but not a 404', async () => {
  const statuses = [0, 503, 404, 200];
  const server = await serve('http', (_, response) => {
    const status = statuses.shift();
    status ? response.writeHead(status).end() : response.destroy();
  });
  expect((await withRetries(() => request(server.url))).status).toBe(404);
});

test("tunnels HTTPS through the environment's proxy, and hands it plain HTTP whole", async () => {
  const certificate = selfSigned('DNS:registry.invalid');
  const server = await serve('https', (_, response) => response.end('from the server'), certificate);
  const proxy = await forwardProxy(server.port);
  for (const name of ['HTTPS_PROXY', 'HTTP_PROXY']) vi.stubEnv(name, `me:p%40ss@127.0.0.1:${proxy.port}`);
  vi.stubEnv('NO_PROXY', 'nothing.invalid');
  const ca = certificate.cert;
  expect(await (await request('https://registry.invalid/v2/', { ca })).text()).toBe('from the server');
  expect(await (await request('http://registry.invalid/v2/')).text()).toBe('from the proxy');
  const login = `Basic ${btoa('me:p@ss')}`;
  expect(proxy.seen).toEqual([
    { method: 'CONNECT', url: 'registry.invalid:443', login },
    { method: 'GET', url: 'http://registry.invalid/v2/', login },
  ]);
  await expect(request('https://other.invalid/', { ca })).rejects.toMatchObject({
    code: 'ERR_TLS_CERT_ALTNAME_INVALID',
  });
});

test.each([
  ['https://a.example.com', '', true],
  ['http://a.example.com', '', false],
  ['https://localhost:5000', '', false],
  ['https://127.0.0.2', '', false],
  ['https://[::1]', '', false],
  ['https://a.example.com', '*', false],
  ['https://a.example.com', 'other.org, EXAMPLE.com', false],
  ['https://a.example.com', '*.example.com', false],
  ['https://example.com', '.example.com', true],
  ['https://badexample.com', 'example.com', true],
  ['https://example.com', 'example.com:443', false],
  ['https://example.com', 'example.com:8443', true],
  ['https://10.96.0.1', '10.0.0.0/8', false],
  ['https://11.96.0.1', '10.0.0.0/8,10.0.0.0/99', true],
  ['https://[fd00::1]', 'fd00::/8', false],
])('%s with no_proxy=%s is proxied: %s', (url, no_proxy, proxied) => {
  expect(Boolean(proxyFor(new URL(url), { https_proxy: 'proxy:3128', no_proxy }))).toBe(proxied);
});

test('waits longer after each failure, and as long as asked, within limits', () => {
  expect([1, 2, 3, 2000].map((failures) => backoffMs(failures, 1))).toEqual([100, 200, 400, 3000]);
  expect(backoffMs(1, 0)).toBe(50);
  const headers = ['2', '9999', new Date(5000).toUTCString(), 'soon', undefined];
  expect(headers.map((header) => retryAfterMs(header, 1000))).toEqual([2000, 60_000, 4000, 0, 0]);
});

test.each([
  [429, {}, 2000],
  [429, { 'retry-after': '7' }, 7000],
  [429, { 'retry-after': '0' }, 0],
  [503, {}, 0],
])('%i with %j asks for a wait of %i ms', (status, headers, ms) => {
  expect(askedWaitMs({ status, headers })).toBe(ms);
});
