import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeEach, expect, test, vi } from 'vitest';
import { accessTo } from '../../src/git/settings.js';
import { bumpAndCommit, manifestOf, shipYaml } from './projects.js';
import { APP, folder, git, open, published, push, read, repository, snapshot, write } from './repositories.js';

const SHOP = { release: 'shop', environment: 'staging' };
const cache = () => join(String(process.env.XDG_CACHE_HOME), 'ship/git');
const snapshots = () =>
  readdirSync(cache()).flatMap((key) => readdirSync(join(cache(), key)).map((name) => join(cache(), key, name)));
beforeEach(() => void vi.stubEnv('XDG_CACHE_HOME', folder()));

function setUp(settings = {}) {
  const config = published({ [APP]: manifestOf('shop') });
  const url = pathToFileURL(config.remote).href;
  const source = published({ 'ship.yaml': shipYaml('shop', { repository: url, ...settings }) });
  return { config, source, url, held: () => git(config.remote, 'show', `main:${APP}`) };
}

function addCommits(dir, count) {
  for (let n = 0; n < count; n++) git(dir, 'commit', '--allow-empty', '-m', 'Other');
  git(dir, 'push', 'origin', 'HEAD:main');
}

test('commits to the default branch, once, and leaves the source repository and a dry run no trace', async () => {
  const { config, source, held } = setUp();
  const before = snapshot(source.dir);
  expect(await bumpAndCommit(source.dir, { dryRun: true })).toMatchObject({ outcome: 'planned' });
  expect([existsSync(cache()), git(config.remote, 'rev-parse', 'main')]).toEqual([false, config.first]);

  const { outcome, commit, tag } = await bumpAndCommit(source.dir);
  expect([outcome, commit]).toEqual(['committed', git(config.remote, 'rev-parse', 'main')]);
  expect(held()).toContain(`shop:${tag}@sha256:`);
  expect(git(config.remote, 'log', '-1', '--format=%s%n%(trailers:key=Ship-Source)')).toBe(
    `Deploy shop to staging at ${tag}\nShip-Source: ${source.first}`,
  );
  expect(await bumpAndCommit(source.dir)).toMatchObject({ outcome: 'unchanged' });
  expect(snapshot(source.dir)).toEqual(before);

  git(config.dir, 'pull', 'origin', 'main');
  addCommits(config.dir, 1);
  const cached = snapshot(cache());
  push(source.dir, { 'src/main.js': '2' });
  expect(await bumpAndCommit(source.dir, { dryRun: true })).toMatchObject({ outcome: 'planned' });
  expect([cached.length, snapshot(cache())]).toEqual([3, cached]);
});

test('an older commit steps aside for a newer one that only the config repository records, deep in its history', async () => {
  const { config, source, held } = setUp({ branch: 'main' });
  const older = source.clone('--depth=1');
  push(source.dir, { 'src/main.js': '2' });
  const { tag } = await bumpAndCommit(source.dir);
  git(config.dir, 'pull', 'origin', 'main');
  addCommits(config.dir, 10);
  vi.stubEnv('XDG_CACHE_HOME', folder());
  expect(await bumpAndCommit(older)).toMatchObject({ outcome: 'superseded' });
  expect(held()).toContain(tag);
  expect(await bumpAndCommit(older, { values: { restores: 1 }, retry: true })).toMatchObject({ outcome: 'committed' });
  expect(git(config.remote, 'log', '-1', '--format=%s')).toBe(
    `Roll back shop in staging to ${source.first.slice(0, 12)}`,
  );
});

test('fetches only the newest commits, then only what the cache lacks, and survives any cache', async () => {
  const { config, source, url } = setUp();
  write(config.dir, { [APP]: 'image: api:old\n' });
  git(config.dir, 'commit', '-am', 'Start again');
  addCommits(config.dir, 10);
  let round = 0;
  const commitsFetched = async () => {
    const trace = join(folder(), 'sent.pack');
    const { branch, deploy } = await open(source.dir, { repository: url, branch: 'main' });
    git(config.dir, 'config', '--global', 'uploadpack.packObjectsHook', `f() { "$@" | tee "${trace}"; }; f`);
    await branch.tip();
    await deploy(APP, `v${round++}`);
    if (!existsSync(trace)) return 0;
    const scratch = folder();
    git(scratch, 'init', '--bare');
    execFileSync('git', ['unpack-objects', '-r'], { cwd: scratch, input: readFileSync(trace) });
    return git(scratch, 'cat-file', '--batch-all-objects', '--batch-check').match(/ commit /g)?.length;
  };
  expect([await commitsFetched(), await commitsFetched()]).toEqual([8, 0]);
  git(config.dir, 'pull', 'origin', 'main');
  addCommits(config.dir, 1);
  expect(await commitsFetched()).toBe(1);

  // What a kill leaves, long ago and just now.
  const [kept] = snapshots();
  for (const name of ['draft-1000000000000-a', `draft-${Date.now()}-b`]) mkdirSync(join(kept, '..', name));
  for (const file of ['pack', 'idx', 'shallow']) {
    const [newest] = snapshots();
    truncateSync(join(newest, String(readdirSync(newest).find((name) => name.endsWith(file)))), 0);
    expect(await commitsFetched()).toBe(8);
  }
  expect(snapshots()).toEqual([
    expect.stringContaining(git(config.remote, 'rev-parse', 'main')),
    expect.stringMatching(/-b$/),
  ]);

  const rewritten = repository();
  git(rewritten.dir, 'push', '--force', config.remote, 'main');
  expect(await commitsFetched()).toBe(1);
  const { branch } = await open(source.dir, { repository: url, branch: 'main' });
  expect(await branch.history(SHOP, 5)).toHaveLength(1);

  vi.stubEnv('XDG_CACHE_HOME', join(source.dir, 'ship.yaml'));
  expect(await commitsFetched()).toBe(2);
});

test('reverts from another run, honours attributes, and leaves a later release alone', async () => {
  const config = published({ '.gitattributes': '*.yaml text eol=crlf\n' });
  const run = () => open(repository().dir, { repository: config.remote });
  const first = await (await run()).deploy(APP, 'first');
  const second = await (await run()).deploy(APP, 'second');
  const { branch } = await run();
  expect(await branch.revert(first, 'interrupted')).toBeUndefined();
  expect(await branch.revert(second, 'failed')).toBe(git(config.remote, 'rev-parse', 'main'));
  expect(git(config.remote, 'show', `main:${APP}`)).toBe('kind: Deployment\nimage: api:first\nreplicas: 1');
  expect(read((await branch.checkout()).dir)).toContain('api:first\r\n');
});

test('names a missing branch or repository, and points a protected branch to pull requests', async () => {
  const { config, source, url } = setUp();
  const failure = async (settings) =>
    (await (await open(source.dir, settings)).branch.obstacles().catch((error) => error)).failure;
  expect(await failure({ repository: url, branch: 'other' })).toMatchObject({ reason: 'NoSuchBranch' });
  expect(await failure({ repository: '--upload-pack=x' })).toMatchObject({ reason: 'RemoteUnreachable' });
  write(config.remote, { 'hooks/pre-receive': '#!/bin/sh\nexit 1' }, 0o755);
  expect(await bumpAndCommit(source.dir)).toMatchObject({
    outcome: 'failed',
    failure: { reason: 'PushRefused', remedy: expect.stringContaining('pullRequest: true') },
  });
});

test.each([
  ['https://a.test/config', ['http.extraheader', 'http.https://a.test/.extraheader', 'user.name']],
  ['https://b.test/config', ['http.https://a.test/.extraheader', 'user.name']],
  [
    'https://ci:secret-word@a.test/config',
    ['user.name', 'credential.https://a.test.helper', 'credential.https://a.test.helper'],
  ],
])("takes the clone's credentials to %s only where they belong", (repository, keys) => {
  const header = 'AUTHORIZATION: basic abc';
  const local = [
    ['http.extraheader', header],
    ['http.https://a.test/.extraheader', header],
    ['user.name', 'a'],
    ['core.hookspath', 'h'],
  ];
  const { url, settings } = accessTo(repository, '/', { local, url: 'https://a.test/source' });
  expect(settings.map(([key]) => key)).toEqual(keys);
  expect(JSON.stringify([url, settings])).not.toContain('secret-word');
});
