import { afterEach, expect, test, vi } from 'vitest';
import { readImageEntries } from '../../src/config/image-entry.js';
import { openSource } from '../../src/git/source.js';
import { build } from '../../src/tasks/build.js';
import { findImages } from '../../src/tasks/find-images.js';
import { client, failing, inspect, layered, runTasks, shipYaml } from './fixture.js';

afterEach(() => vi.unstubAllEnvs());

async function project(layers = {}, image = {}) {
  const { repo, registry } = await layered(layers, {}, {}, image);
  const name = `${registry.host}/app`;
  const file = (more = {}, env = {}) => {
    const made = { base: 'scratch', copy: { app: '/app' }, env, ...layers };
    return { 'ship.yaml': shipYaml({ images: [{ repository: name, build: { layers: made }, ...image }], ...more }) };
  };
  const head = async () => (await repo.git('rev-parse', 'HEAD')).slice(0, 12);
  const edit = (more, env?) => repo.commit('Edit ship.yaml', file(more, env)).then(head);
  const tag = async () => (await runTasks(repo, [build], { dry: true })).image.tag;
  return { repo, registry, name, file, head, edit, tag };
}

test("of ship.yaml, only the image's own entry gives a new tag, also through merges", async () => {
  const { repo, head, edit, tag } = await project();
  const first = await head();
  for (const sbom of [false, 'syft', 'builtin']) await edit({ sbom });
  await repo.git('switch', '--create', 'side');
  await edit({ sbom: false });
  expect(await tag()).toBe(first);

  await repo.git('switch', 'main');
  await repo.commit('Change the code', { 'app/main.js': 'two' });
  const code = await head();
  await repo.git('merge', '--no-edit', 'side');
  expect(await tag()).toBe(code);

  await repo.git('switch', 'side');
  const entry = await edit({ sbom: false }, { A: 'b' });
  expect(await tag()).toBe(entry);
  await repo.git('switch', 'main');
  await repo.git('merge', '--no-edit', 'side');
  expect(await tag()).toBe(await head());
});

test('all of ship.yaml counts where the image holds it', async () => {
  const { edit, tag } = await project({ copy: { '.': '/app' } });
  expect(await edit({ sbom: false })).toBe(await tag());
});

test('an image that was tagged for another part of ship.yaml keeps its tag', async () => {
  const { repo, registry, name, edit } = await project();
  const { digest } = (await runTasks(repo, [build])).image;
  const tag = await edit({ sbom: false });
  await client(name).tag(digest, tag, {});
  await edit({ sbom: 'builtin' });
  registry.requests.length = 0;
  expect((await runTasks(repo, [build])).image).toMatchObject({ tag, digest });
  expect(registry.writes()).toEqual([]);
});

test('an entry is the same wherever it is written', () => {
  const hash = (file) =>
    readImageEntries(Buffer.from(JSON.stringify(file))).hashOf({ name: 'api', repository: 'localhost/api' });
  const plain = hash({ images: [{ repository: 'localhost/api', inputs: 'api', build: { context: 'api' } }] });
  const shared = (context) => ({
    defaults: { image: { build: { context } } },
    releases: { api: { images: [{ repository: 'localhost/{release}', inputs: ['{name}'], aliases: 'a' }] } },
  });
  expect(plain).toMatch(/^\w{64}$/);
  expect(hash(shared('{name}'))).toBe(plain);
  expect(hash(shared('other'))).not.toBe(plain);
  for (const file of [null, 'text', { images: [1, {}], releases: { a: 'b' } }]) expect(hash(file)).toBeUndefined();
});

test('a version stands for one content', async () => {
  vi.stubEnv('VERSION', '1.0');
  const { repo, registry } = await project({ env: { BUILT: '{commit} {date}' } }, { tag: `\${VERSION}` });
  const { image } = await runTasks(repo, [build]);
  expect(image.tag).toBe('1.0');
  const [commit, time] = (await repo.git('log', '-1', '--format=%H %cI')).split(' ');
  const date = new Date(time).toISOString().replace('.000', '');
  expect((await inspect(image)).settings.config.Env).toEqual([`BUILT=${commit} ${date}`]);

  registry.requests.length = 0;
  expect((await runTasks(repo, [build])).image).toEqual(image);
  await repo.commit('Change the code', { 'app/main.js': 'two' });
  for (const task of [build, findImages])
    await expect(runTasks(repo, [task])).rejects.toMatchObject(failing('TagHoldsOtherFiles'));
  expect(registry.writes()).toEqual([]);
  vi.stubEnv('VERSION', '1.1');
  expect((await runTasks(repo, [build])).image.tag).toBe('1.1');
});

test('of many inputs that are asked about together, each gets its own changes', async () => {
  const { repo } = await project();
  await repo.commit('Add services', { 'a/f': '', 'ab/f': '', 'c/f': '' });
  await repo.write({ 'a/f': 'changed', 'c/new': '' });
  const source = await openSource(repo.dir);
  const ask = (name) => source.uncommitted({ include: [repo.path(name)], exclude: [], always: [] });
  expect(await Promise.all(['a', 'ab', 'c'].map(ask))).toMatchObject([
    { modified: ['a/f'], untracked: [] },
    { modified: [], untracked: [] },
    { modified: [], untracked: ['c/new'] },
  ]);
});
