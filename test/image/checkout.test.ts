import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { openSource } from '../../src/git/source.js';
import { openRegistries } from '../../src/image/registry/repository.js';
import { releasePlatforms } from '../../src/image/release-platforms.js';
import { build } from '../../src/tasks/build.js';
import { findImages } from '../../src/tasks/find-images.js';
import { repository } from '../support/repository.js';
import { scratch } from '../support/sandbox.js';
import { checkout, failing, inspect, layered, pushImage, runTasks, watchedRegistry } from './fixture.js';

afterEach(() => vi.unstubAllEnvs());

const [CLEAN, DIRTY] = [/^\w{12}$/, /^\w{12}-dirty-\w{8}$/];
const POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 9\n`;
const BUILDS = {
  layers: { layers: { base: 'scratch', copy: { app: '/app' }, ignore: ['tmp/'] } },
  dockerfile: { dockerfile: 'Dockerfile' },
  command: { command: ['false'] },
};

async function project(builder, files = {}, image = {}) {
  const images = [{ repository: `${(await watchedRegistry()).host}/app`, build: BUILDS[builder], ...image }];
  return checkout({ images }, { Dockerfile: 'FROM scratch\nCOPY app /app', '.dockerignore': '**/tmp', ...files });
}

const planned = async (repo, options = {}) => (await runTasks(repo, [build], { dry: true, ...options })).image;

async function addSubmodule(repo, path) {
  const inner = await repository({ 'site.css': 'a' });
  await repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', inner.dir, path);
  await repo.commit('Add a submodule');
}

describe.each(Object.keys(BUILDS))('with the builder %s', (builder) => {
  test('an untracked file changes the tag only if it reaches the build', async () => {
    const repo = await project(builder, { '.gitignore': 'dist' });
    vi.stubEnv('KUBECONFIG', repo.path('app/cluster'));
    await repo.write({ 'app/gha-creds-1a.json': '{}', 'app/cluster': '', 'app/dist/main.js': '' });
    expect((await planned(repo)).tag).toMatch(CLEAN);
    await repo.write({ 'notes.txt': '', 'app/tmp/a': '' });
    expect((await planned(repo)).tag).toMatch(builder === 'command' ? DIRTY : CLEAN);
    await repo.write({ 'app/local.conf': '1' });
    const { tag } = await planned(repo);
    await repo.write({ 'app/local.conf': '2' });
    expect(tag).toMatch(DIRTY);
    expect((await planned(repo)).tag).not.toBe(tag);
  });

  test('an incomplete checkout cannot build the image of the commit, but can use it', async () => {
    const repo = await project(builder, { 'app/more/a.js': '' });
    await repo.git('sparse-checkout', 'set', '--no-cone', '/*', '!/app/more');
    const message = expect.stringContaining('app/more/a.js');
    await expect(planned(repo)).rejects.toMatchObject(failing('IncompleteCheckout', { message }));
    const { repository, tag } = await planned(repo, { allowDirty: true });
    expect(tag).toMatch(DIRTY);
    const { digest } = await pushImage(repository, tag.slice(0, 12), [{ a: 'a' }]);
    expect((await planned(repo)).digest).toBe(digest);
  });
});

test("a job with stray files finds the commit's image, and --allow-dirty builds them in", async () => {
  const repo = await project('command');
  const { repository, tag } = await planned(repo);
  await pushImage(repository, tag, [{ a: 'a' }]);
  await repo.write({ 'token.txt': 'x' });
  const { image, warnings } = await runTasks(repo, [build, findImages]);
  expect([image.tag, warnings[0]]).toEqual([tag, expect.stringContaining('token.txt')]);
  expect((await planned(repo, { allowDirty: true })).tag).toMatch(DIRTY);
});

test("layers leaves a login's file out, and builds an untracked file under a tag of its own", async () => {
  const { repo } = await layered();
  await repo.write({ 'app/gha-creds-1a.json': '{}' });
  const { image } = await runTasks(repo, [build]);
  expect(Object.keys((await inspect(image)).entries)).toEqual(['app/main.js']);
  await repo.write({ 'app/new.js': '' });
  expect((await runTasks(repo, [build])).image.tag).toMatch(DIRTY);
});

test('a submodule must be there if the build takes it, and its untracked files count', async () => {
  const repo = await project('dockerfile');
  await addSubmodule(repo, 'docs');
  await addSubmodule(repo, 'app/theme');
  await repo.git('submodule', 'deinit', '--force', 'docs');
  expect((await planned(repo)).tag).toMatch(CLEAN);
  await repo.write({ 'app/theme/new.css': '' });
  expect((await planned(repo)).tag).toMatch(DIRTY);
  await repo.git('submodule', 'deinit', '--force', 'app/theme');
  const message = expect.stringContaining('the submodule app/theme/');
  await expect(planned(repo)).rejects.toMatchObject(failing('IncompleteCheckout', { message }));
});

test('a Git LFS pointer is refused, unless the file is meant to be one', async () => {
  const repo = await project('layers', { 'app/model.bin': POINTER });
  expect((await planned(repo)).tag).toMatch(CLEAN);
  await repo.commit('Use LFS', { '.gitattributes': '*.bin filter=lfs -text' });
  const remedy = expect.stringContaining('git lfs pull');
  await expect(planned(repo)).rejects.toMatchObject(failing('IncompleteCheckout', { remedy }));
});

test.each(['--assume-unchanged', '--skip-worktree'])('a change hidden by %s is uncommitted', async (mark) => {
  const repo = await repository({ a: '1', b: '1' });
  await repo.git('update-index', mark, 'a', 'b');
  await repo.write({ a: '2' });
  const status = await (await openSource(repo.dir)).uncommitted({ include: [repo.dir], exclude: [], always: [] });
  expect(status).toMatchObject({ modified: ['a'], missing: [] });
});

describe('a link', () => {
  test.each([
    ['command', 'app/shared', {}],
    ['layers', 'out', { build: { layers: { base: 'scratch', copy: { out: '/app' } } } }],
    ['dockerfile', 'out', { build: { context: 'out', dockerfile: 'Dockerfile' } }],
  ])('that %s follows out of the repository puts its target in the tag', async (builder, link, image) => {
    const [repo, outside] = [await project(builder, {}, image), scratch()];
    symlinkSync(relative(dirname(repo.path(link)), outside), repo.path(link));
    await repo.commit('Link');
    const { tag } = await planned(repo);
    writeFileSync(join(outside, 'a'), '');
    expect(tag).toMatch(DIRTY);
    expect((await planned(repo)).tag).not.toBe(tag);
  });

  test('whose target layers does not copy is named, with the entry that it lacks', async () => {
    const files = { '.gitignore': 'node_modules', 'packages/shared/a.js': '', 'lib/a.js': '' };
    const { repo } = await layered({ copy: { app: '/app', lib: '/lib' } }, files);
    mkdirSync(repo.path('app/node_modules'));
    const links = { shared: '../../packages/shared', lib: '../../lib', main: '../main.js', sh: '/bin/sh' };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, repo.path(`app/node_modules/${name}`));
    const { image, warnings } = await runTasks(repo, [build]);
    expect(image.tag).toMatch(CLEAN);
    expect(warnings).toEqual([
      expect.stringMatching(/link app\/node_modules\/shared is not .*`packages\/shared: \/packages\/shared`/),
    ]);
  });
});

test("an image's platforms come from the registry or, before it is built, from its settings", async () => {
  const repository = `${(await watchedRegistry()).host}/app`;
  const { digest } = await pushImage(repository, 'a', [{ a: 'a' }], { architecture: 'arm64' });
  const images = [
    { name: 'a', repository, tag: 'a', digest },
    { name: 'b', repository, tag: 'b' },
    { name: 'gone', repository, tag: 'gone', digest: `sha256:${'0'.repeat(64)}` },
  ];
  const configs = [{ name: 'b', build: { platforms: ['linux/s390x'] } }];
  const platformsOf = await releasePlatforms(images, configs, openRegistries({ insecure: [] }), {});
  const found = [`@${digest}`, ':a', ':b', ':gone', ':other'].map((end) => platformsOf(repository + end));
  expect(found.map(([first]) => first?.architecture)).toEqual(['arm64', 'arm64', 's390x', undefined, undefined]);
});
