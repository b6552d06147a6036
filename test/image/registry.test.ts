import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { checkImageAccess } from '../../src/image/access.js';
import { parseReference } from '../../src/image/registry/address.js';
import { findAttachments } from '../../src/image/registry/attachments.js';
import { parseChallenge } from '../../src/image/registry/auth.js';
import { findLogin } from '../../src/image/registry/logins.js';
import { openRegistries } from '../../src/image/registry/repository.js';
import { redact } from '../../src/system/redact.js';
import { scratch } from '../support/sandbox.js';
import { client, contentOf, failing, pushImage, serve, watchedRegistry } from './fixture.js';

afterEach(() => vi.unstubAllEnvs());

const base64 = (text) => Buffer.from(text).toString('base64');

function dockerConfig(config) {
  const dir = scratch();
  writeFileSync(join(dir, 'config.json'), typeof config === 'string' ? config : JSON.stringify(config));
  vi.stubEnv('DOCKER_CONFIG', dir);
  return join(dir, 'config.json');
}

const logIn = (host, pair = 'ci:right-password') => dockerConfig({ auths: { [host]: { auth: base64(pair) } } });

/** A registry that takes only the latest token for a scope. Its tokens grant `actions`. */
async function tokenRegistry(actions = ['pull', 'push']) {
  const registry = await watchedRegistry();
  const valid = new Set();
  const realm = await serve(({ headers }, response) => {
    if (headers.authorization !== `Basic ${base64('ci:right-password')}`) return response.writeHead(401).end();
    const claims = Buffer.from(JSON.stringify({ access: [{ name: 'app', actions }] })).toString('base64url');
    const token = `head.${claims}.${randomBytes(8).toString('hex')}`;
    valid.add(`Bearer ${token}`);
    response.end(JSON.stringify({ token }));
  });
  const guard = ({ headers }, response) =>
    !valid.has(headers.authorization) &&
    response.writeHead(401, { 'www-authenticate': `Bearer realm="http://${realm}/token",service="test"` }).end();
  logIn(registry.host);
  return Object.assign(registry, { intercept: guard, guard, valid });
}

describe('logins', () => {
  test.each([
    ['a host', 'r.test', { 'r.test': { auth: base64('me:pa:ss-word') } }],
    ['a URL', 'r.test:5000', { 'https://r.test:5000/v2/': { username: 'me', password: 'pa:ss-word' } }],
    ["Docker Hub's old name", 'docker.io', { 'https://index.docker.io/v1/': { auth: base64('me:pa:ss-word') } }],
  ])('are found under %s, and concealed', async (_, host, auths) => {
    const origin = dockerConfig(`\uFEFF${JSON.stringify({ auths })}\r\n`);
    expect(await findLogin(host)).toEqual({ username: 'me', secret: 'pa:ss-word', refresh: false, origin });
    expect(await findLogin('r.test.other')).toBeUndefined();
    expect(redact(`pa:ss-word ${base64('me:pa:ss-word')}`)).toBe('*** ***');
  });

  test('come from a credential helper, which may have none for a host', async () => {
    const dir = scratch();
    const script = `#!/bin/sh\n[ "$(cat)" = r.test ] && echo '{"Username":"<token>","Secret":"refresh-me"}'\n`;
    writeFileSync(join(dir, 'docker-credential-test'), script, { mode: 0o755 });
    vi.stubEnv('PATH', dir + delimiter + process.env.PATH);
    dockerConfig({ credsStore: 'test' });
    expect(await findLogin('r.test')).toMatchObject({ secret: 'refresh-me', refresh: true });
    expect(await findLogin('other.test')).toBeUndefined();
  });

  test("that a helper fails to give leave a public pull alone, and a refusal has the helper's reason", async () => {
    const [dir, registry] = [scratch(), await watchedRegistry()];
    // As Serve does in credentials/credentials.go of docker-credential-helpers, at commit 0dbcdb6.
    writeFileSync(join(dir, 'docker-credential-test'), '#!/bin/sh\necho the session is over; exit 1', { mode: 0o755 });
    vi.stubEnv('PATH', dir + delimiter + process.env.PATH);
    dockerConfig({ credsStore: 'test' });
    expect(await findLogin('r.test')).toBeUndefined();
    registry.intercept = (_, response) => response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' }).end();
    await expect(client(`${registry.host}/app`).find('1', {})).rejects.toThrow(
      'docker-credential-test said: the session is over',
    );
  });

  test('in DOCKER_AUTH_CONFIG come first', async () => {
    dockerConfig({ auths: { a: { auth: base64('file:one-word') }, b: { auth: base64('file:two-word') } } });
    vi.stubEnv('DOCKER_AUTH_CONFIG', JSON.stringify({ auths: { a: { auth: base64('job:job-word') } } }));
    expect([await findLogin('a'), await findLogin('b')]).toMatchObject([
      { origin: 'DOCKER_AUTH_CONFIG' },
      { username: 'file' },
    ]);
    vi.stubEnv('DOCKER_AUTH_CONFIG', '{');
    await expect(findLogin('a')).rejects.toThrow('DOCKER_AUTH_CONFIG is not a JSON object');
  });

  test('in a broken file are not quoted', async () => {
    const file = dockerConfig('{"auths": oops-secret');
    const error = await findLogin('r.test').catch((thrown) => thrown);
    expect(error).toMatchObject(failing('InvalidLoginFile', { file }));
    expect(JSON.stringify(error.failure)).not.toContain('oops');
  });

  test('with a wrong password are tried once, and the error names the registry and the file', async () => {
    const registry = await watchedRegistry();
    registry.intercept = ({ headers }, response) =>
      headers.authorization !== `Basic ${base64('ci:right-password')}` &&
      response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' }).end();
    const file = logIn(registry.host, 'ci:wrong-password');
    const message = `${registry.host} refused to show ${registry.host}/app:1 with the login from ${file} (401)`;
    await expect(client(`${registry.host}/app`).find('1', {})).rejects.toMatchObject(
      failing('RegistryDenied', { message }),
    );
    expect(registry.requests).toEqual(['GET /v2/', 'GET /v2/app/manifests/1']);
    logIn(registry.host);
    expect(await pushImage(`${registry.host}/app`, '1', [{ a: 'a' }])).toHaveProperty('digest');
  });
});

describe('tokens', () => {
  test('to push are asked for where a repository that is yet to be made answers 401', async () => {
    const registry = await watchedRegistry();
    const realm = await serve(({ url }, response) =>
      response.end(JSON.stringify({ token: url.includes('push') ? 'may-push' : 'may-pull' })),
    );
    registry.intercept = ({ headers }, response) =>
      headers.authorization !== 'Bearer may-push' &&
      response.writeHead(401, { 'www-authenticate': `Bearer realm="http://${realm}/token"` }).end();
    await expect(client(`${registry.host}/app`).find('1', {})).rejects.toMatchObject(failing('RegistryDenied'));
    logIn(registry.host);
    expect(await client(`${registry.host}/app`).find('1', {})).toBeUndefined();
  });

  test('are shared by concurrent requests', async () => {
    const { host, valid } = await tokenRegistry();
    await pushImage(`${host}/app`, '1', [{ a: 'a' }, { b: 'b' }, { c: 'c' }]);
    expect(valid.size).toBe(2);
  });

  test('that expire during an upload are renewed', async () => {
    const registry = await tokenRegistry();
    let expiries = 1;
    registry.intercept = (incoming, response) => {
      if (incoming.method === 'PUT' && expiries-- > 0) registry.valid.clear();
      return registry.guard(incoming, response);
    };
    const content = contentOf(randomBytes(1000));
    await client(`${registry.host}/app`).putBlob(content, {});
    expect(await client(`${registry.inner}/app`).hasBlob(content.descriptor, {})).toBe(true);
  });

  test('show a missing right to push without a write', async () => {
    const registry = await tokenRegistry(['pull']);
    const project = {
      images: [{ name: 'app', repository: `${registry.host}/app`, aliases: [], build: { builder: 'command' } }],
    };
    const refusals = [];
    const options = { push: true, images: {}, refuse: (failure) => refusals.push(failure) };
    await checkImageAccess(project, openRegistries({ insecure: [] }).readOnly(), options);
    expect(refusals).toMatchObject([{ reason: 'RegistryDenied', message: expect.stringContaining('allows no push') }]);
    expect(registry.writes()).toEqual([]);
  });

  test('are not sent on after a redirect to another host', async () => {
    const registry = await tokenRegistry();
    const bytes = randomBytes(100);
    const seen = [];
    const storage = await serve(({ headers }, response) => seen.push(headers.authorization) && response.end(bytes));
    registry.intercept = (incoming, response) =>
      registry.guard(incoming, response) || response.writeHead(307, { location: `http://${storage}/x` }).end();
    expect(await client(`${registry.host}/app`).document(contentOf(bytes).descriptor, {})).toEqual(bytes);
    expect(seen).toEqual([undefined]);
  });
});

describe('transfers', () => {
  test('a manifest that is cut short is asked for again', async () => {
    const registry = await watchedRegistry();
    const { digest } = await pushImage(`${registry.inner}/app`, '1', [{ a: 'a' }]);
    let cuts = 0;
    registry.intercept = ({ url, socket }, response) =>
      url.includes('/manifests/') &&
      cuts++ === 0 &&
      response.writeHead(200, { 'content-length': 99 }).write('{', () => socket.destroy()) !== undefined;
    expect([(await client(`${registry.host}/app`).find('1', {})).descriptor.digest, cuts]).toEqual([digest, 2]);
  });

  test('a cut upload starts a new session, and a busy registry is asked again', async () => {
    const registry = await watchedRegistry();
    const faults = { PUT: (response) => response.destroy(), POST: (response) => response.writeHead(503).end() };
    registry.intercept = ({ method }, response) => faults[method]?.(response) && delete faults[method];
    const content = contentOf(randomBytes(100_000));
    await client(`${registry.host}/app`).putBlob(content, {});
    expect(registry.writes().map((line) => line.split(' ')[0])).toEqual(['POST', 'POST', 'PUT', 'POST', 'PUT']);
    expect(await client(`${registry.inner}/app`).hasBlob(content.descriptor, {})).toBe(true);
  });

  test('a throttled upload waits for as long as it is asked to', async () => {
    const registry = await watchedRegistry();
    const stop = new AbortController();
    registry.intercept = ({ method }, response) => {
      if (method !== 'PUT') return false;
      setTimeout(() => stop.abort(new Error('still waiting')), 1500);
      return response.writeHead(429, { 'retry-after': '60' }).end();
    };
    const upload = client(`${registry.host}/app`).putBlob(contentOf(randomBytes(10)), stop);
    await expect(upload).rejects.toThrow('still waiting');
    expect(registry.writes().map((line) => line.split(' ')[0])).toEqual(['POST', 'PUT']);
  });

  test('an image that is given in place of its list of attachments has none', async () => {
    const registry = await watchedRegistry();
    const { digest } = await pushImage(`${registry.host}/app`, 'one', [{ a: 'a' }]);
    registry.intercept = ({ url }, response) => {
      if (url.includes('/referrers/')) return response.writeHead(404).end();
      return url.includes('sha256-') && response.writeHead(307, { location: url.replace('sha256-', 'sha256:') }).end();
    };
    expect(await findAttachments(client(`${registry.host}/app`), digest, 'application/example', {})).toEqual([]);
  });

  test.each([true, false])('a cut download goes on where it stopped (ranges: %s)', async (ranges) => {
    const bytes = randomBytes(200_000);
    const host = await serve(({ url, headers }, response) => {
      const from = Number(/\d+/.exec(headers.range ?? '')?.[0]);
      if (url === '/v2/') response.end();
      else if (!from) response.writeHead(200).write(bytes.subarray(0, 70_001), () => response.socket.end());
      else response.writeHead(ranges ? 206 : 200).end(bytes.subarray(ranges ? from : 0));
    });
    expect((await buffer(client(`${host}/app`).blob(contentOf(bytes).descriptor, {}))).equals(bytes)).toBe(true);
  });

  test('content that does not match its digest is refused', async () => {
    const host = await serve((_, response) => response.end('{"manifests":[]}'));
    const { descriptor } = contentOf(Buffer.alloc(16));
    await expect(client(`${host}/app`).document(descriptor, {})).rejects.toMatchObject(failing('DigestMismatch'));
    await expect(client(`${host}/app`).find(descriptor.digest, {})).rejects.toMatchObject(failing('DigestMismatch'));
  });

  test('a mount that is refused becomes a copy', async () => {
    const registry = await watchedRegistry();
    const content = contentOf(randomBytes(100));
    await client(`${registry.inner}/base`).putBlob(content, {});
    registry.intercept = ({ url }, response) => url.includes('mount=') && response.writeHead(403).end();
    await client(`${registry.host}/app`).copyBlob(content, client(`${registry.host}/base`), {});
    expect(await client(`${registry.inner}/app`).hasBlob(content.descriptor, {})).toBe(true);
  });

  test('the read-only client has no way to write', () => {
    const reader = openRegistries({ insecure: [] }).readOnly().repository('localhost:1/app');
    expect(
      ['putBlob', 'putDocument', 'copyBlob', 'putManifest', 'tag', 'find'].filter((method) => method in reader),
    ).toEqual(['find']);
  });
});

describe('parsing', () => {
  test.each(['Shop/API', 'r.test/a/../b', 'r.test/a:', 'r.test/a@sha256:12', 'r.test/a?x', 'r.test:99999/a', ''])(
    '%j is no reference',
    (reference) => expect(() => parseReference(reference)).toThrow('is not the name of an image'),
  );

  test('a challenge keeps whatever is quoted in it', () => {
    const quote = (text) => `"${text.replace(/["\\]/g, '\\$&')}"`;
    fc.assert(
      fc.property(fc.string({ minLength: 1 }), fc.string(), (realm, service) => {
        const header = `Basic realm="x", Bearer service=${quote(service)},scope="a:b:pull,push", realm=${quote(realm)}`;
        expect(parseChallenge(header)).toEqual({ scheme: 'bearer', realm, service });
      }),
      { seed: 1 },
    );
  });
});
