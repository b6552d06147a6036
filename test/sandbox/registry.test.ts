import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { digestOf, OCI_MANIFEST } from '../../sandbox/registry/protocol.js';
import { startRegistry } from '../../sandbox/registry/server.js';
import { scratch, withProgram } from '../support/sandbox.js';

const [plain, modern] = await Promise.all([startRegistry(), startRegistry({ referrers: true })]);
afterAll(() => Promise.all([plain.close(), modern.close()]));

const send = (method, path, body?, headers?) => fetch(`http://${plain.host}${path}`, { method, body, headers });
const upload = (name, text) => send('POST', `/v2/${name}/blobs/uploads/?digest=${digestOf(text)}`, text);
const putManifest = (name, tag, config) =>
  send('PUT', `/v2/${name}/manifests/${tag}`, JSON.stringify({ config: { digest: digestOf(config) } }), {
    'content-type': OCI_MANIFEST,
  });

test('joins chunks that come in order, and refuses one that does not', async () => {
  const location = (await send('POST', '/v2/a/chunks/blobs/uploads/')).headers.get('location');
  expect((await send('PATCH', location, 'abc', { 'content-range': '0-2' })).headers.get('range')).toBe('0-2');
  expect((await send('PATCH', location, 'x', { 'content-range': '7-7' })).status).toBe(416);
  expect((await send('PUT', `${location}?digest=${digestOf('abcd')}`, 'd')).status).toBe(201);
  expect(await (await send('GET', `/v2/a/chunks/blobs/${digestOf('abcd')}`)).text()).toBe('abcd');
  expect((await send('HEAD', `/v2/a/chunks/blobs/${digestOf('abcd')}`)).headers.get('content-length')).toBe('4');
});

test('refuses a blob under the wrong digest', async () => {
  expect((await send('POST', `/v2/wrong/blobs/uploads/?digest=${digestOf('a')}`, 'b')).status).toBe(400);
});

test('a manifest may name a blob of another repository only once it is mounted', async () => {
  await upload('source', '{}');
  expect((await putManifest('target', '1', '{}')).status).toBe(400);
  expect((await send('POST', `/v2/target/blobs/uploads/?mount=${digestOf('{}')}&from=other`)).status).toBe(202);
  expect((await send('POST', `/v2/target/blobs/uploads/?mount=${digestOf('{}')}&from=source`)).status).toBe(201);
  expect((await putManifest('target', '1', '{}')).status).toBe(201);
});

test('lists tags a page at a time', async () => {
  await upload('paged', '{}');
  for (const tag of ['c', 'a', 'b']) await putManifest('paged', tag, '{}');
  const first = await send('GET', '/v2/paged/tags/list?n=2');
  const second = await send('GET', first.headers.get('link').match(/<(.*)>/)[1]);
  expect([(await first.json()).tags, (await second.json()).tags]).toEqual([['a', 'b'], ['c']]);
  expect(second.headers.has('link')).toBe(false);
});

withProgram('crane', 'cosign')('real clients', () => {
  test.concurrent.for([
    { api: 'without', registry: plain, tags: 2 },
    { api: 'with', registry: modern, tags: 1 },
  ])('push, sign and verify $api the referrers API', async ({ registry, tags }) => {
    const cwd = scratch();
    const $ = execa({ cwd, env: { COSIGN_PASSWORD: '' } });
    const name = `${registry.host}/clients`;
    await $`tar -cf layer.tar -T /dev/null`;
    const { stdout: image } = await $`crane append --oci-empty-base -f layer.tar -t ${name}:1`;
    await $`crane validate --remote ${image}`;
    await $`cosign generate-key-pair`;
    await $`cosign sign --yes --key cosign.key --use-signing-config=false --tlog-upload=false ${image}`;
    await $`cosign verify --key cosign.pub --insecure-ignore-tlog ${image}`;
    expect((await $`crane ls ${name}`).stdout.split('\n')).toHaveLength(tags);
  });
});
