import { rmSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { formatMessage } from '../../src/git/message.js';
import { pathspecs } from '../../src/git/pathspecs.js';
import { openSource } from '../../src/git/source.js';
import {
  APP,
  commit,
  folder,
  git,
  inputs,
  open,
  published,
  push,
  repository,
  snapshot,
  trailers,
  write,
} from './repositories.js';

const shipMessage = (source) => formatMessage(trailers(source), { skipCi: true });
const lastChange = async (dir, ...paths) => (await openSource(dir)).lastChange(inputs(dir, ...paths));

test('says what is missing: a repository, a commit or Git', async () => {
  const dir = folder();
  await expect(openSource(dir)).rejects.toMatchObject({ failure: { reason: 'NotARepository' } });
  await expect(openSource(join(dir, 'no'))).rejects.toMatchObject({ failure: { reason: 'NotARepository' } });
  git(dir, 'init');
  await expect(openSource(dir)).rejects.toMatchObject({ failure: { reason: 'NoCommit' } });
  vi.stubEnv('PATH', folder());
  await expect(openSource(dir)).rejects.toMatchObject({ failure: { reason: 'ProgramMissing' } });
});

test("opens through a link, from a subfolder, and under a hook's variables", async () => {
  const { dir, first } = repository();
  const link = join(folder(), 'link');
  symlinkSync(dir, link);
  vi.stubEnv('GIT_DIR', '.git');
  vi.stubEnv('GIT_LITERAL_PATHSPECS', '1');
  vi.stubEnv('EDITOR', 'vi');
  const source = await openSource(join(link, 'src'));
  expect([source.root, await source.state()]).toEqual([dir, { head: first, commit: first, branch: 'main' }]);
  write(dir, { 'src/main.js': '2' });
  expect((await source.uncommitted(inputs(link))).modified).toEqual(['src/main.js']);
  await expect(source.lastChange(inputs(link, ['..']))).rejects.toMatchObject({
    failure: { reason: 'OutsideRepository' },
  });
});

describe('the last change', () => {
  test('passes over manifests and other services, but not ship.yaml', async () => {
    const { dir, first } = repository();
    const other = commit(dir, { 'other/x': '1' });
    commit(dir, { [APP]: 'a', 'deploy/app.env': 'a' });
    expect(await lastChange(dir, ['src'])).toEqual({ sha: first, exact: true });
    expect((await lastChange(dir)).sha).toBe(other);
    const config = commit(dir, { 'ship.yaml': 'name: b' });
    expect((await lastChange(dir, ['src'])).sha).toBe(config);
  });

  test('follows the code and ship.yaml where the manifests are the whole folder', async () => {
    const { dir } = repository();
    for (const file of ['src/main.js', 'ship.yaml']) {
      const sha = commit(dir, { [file]: 'changed' });
      commit(dir, { 'service.yaml': file });
      expect((await lastChange(dir, ['.'], ['.'])).sha).toBe(sha);
    }
  });

  test("is never ship's commit, but is a squash that quotes one", async () => {
    const { dir, first } = repository();
    const head = commit(dir, { 'base/app.yaml': 'bumped' }, shipMessage(first));
    expect((await lastChange(dir)).sha).toBe(first);
    expect(await (await openSource(dir)).state()).toMatchObject({ head, commit: first });
    for (const [file, message] of [
      ['src/main.js', shipMessage(first)],
      ['src/settings.yaml', `Tune (#4)\n\n* ${shipMessage(first)}`],
    ]) {
      const sha = commit(dir, { [file]: 'squashed', [APP]: file }, message);
      const source = await openSource(dir);
      expect([(await lastChange(dir)).sha, (await source.state()).commit, await source.ownHead()]).toEqual([
        sha,
        sha,
        undefined,
      ]);
    }
  });

  test('of a path inside a submodule is that of the submodule', async () => {
    const { dir } = repository();
    git(dir, '-c', 'protocol.file.allow=always', 'submodule', 'add', repository().dir, 'lib');
    const sha = commit(dir, {});
    commit(dir, { 'other/x': '1' });
    expect((await lastChange(dir, ['lib/src'])).sha).toBe(sha);
    const hashes = [];
    for (const text of ['2', '3']) {
      write(dir, { 'lib/src/main.js': text });
      hashes.push(await (await openSource(dir)).dirtyHash(inputs(dir, ['lib/src'])));
    }
    expect(new Set([...hashes, undefined]).size).toBe(3);
  });

  test('pathspecs pick literally, and keep named files in an excluded folder', () => {
    const stems = ['s', 'sh', 'ship', 'ship2', 'ship.yaml', 'shop', '[s]', '*', 's]-', 'a/ship', 'é', '!'];
    const files = ['', 'd*/', 'dd/']
      .flatMap((at) => stems.flatMap((stem) => ['.yaml', '.yml', '.js'].map((end) => at + stem + end)))
      .filter((file) => !file.includes('.yaml.js'));
    const { dir } = repository();
    rmSync(join(dir, 'deploy'), { recursive: true });
    rmSync(join(dir, 'src'), { recursive: true });
    commit(dir, Object.fromEntries(files.map((file) => [file, ''])));
    const picks = fc.property(
      fc.subarray(files, { minLength: 1, maxLength: 4 }),
      fc.constantFrom('', 'd*/'),
      (always, at) => {
        const specs = pathspecs({ include: [''], exclude: [at.slice(0, -1)], always });
        const holdsInput = at === '' || always.some((file) => file.startsWith(at));
        const wanted = files.filter(
          (file) => always.includes(file) || !file.startsWith(at) || (holdsInput && file.endsWith('.js')),
        );
        const listed = git(dir, 'log', '-1', '--format=', '--name-only', '--diff-filter=d', '-z', '--', ...specs);
        expect(listed.split('\0').slice(0, -1).sort()).toEqual(wanted.sort());
      },
    );
    fc.assert(picks, { seed: 1, numRuns: 40 });
  });
});

describe('a shallow clone', () => {
  function longHistory(...options) {
    const origin = published({}, ...options);
    const code = commit(origin.dir, { 'src/main.js': '2' }, 'Code');
    let last = code;
    for (let n = 0; n < 10; n++) last = commit(origin.dir, { [APP]: `${n}` }, `Manifest ${n}`);
    const head = push(origin.dir, { [APP]: 'bumped' }, shipMessage(last));
    return { ...origin, code, last, head };
  }

  test.each([
    ['plain', [], []],
    ['partial', [], ['--filter=blob:none']],
    ['old-protocol', [], ['-c', 'protocol.version=0']],
    ['SHA-256', ['--object-format=sha256'], []],
  ])('(%s) answers as a full one does, and stays as it was', async (_, init, flags) => {
    const { dir, remote, clone, first, code, last, head } = longHistory(...init);
    git(remote, 'config', 'uploadpack.allowFilter', 'true');
    const ci = clone('--depth=1', ...flags);
    const newer = push(dir, { 'src/main.js': '3' });
    utimesSync(join(ci, 'src/main.js'), 1, 1);
    const before = snapshot(ci);
    const source = await openSource(ci);
    expect(
      await Promise.all([
        source.state(),
        source.ownHead(),
        source.lastChange(inputs(ci)),
        source.descends(newer, last),
        source.descends(last, newer),
        source.descends(head, first),
        source.descends(head, head),
        source.descends('1'.repeat(head.length), head),
        source.commitsSince(first, 2),
        source.dirtyHash(inputs(ci)),
      ]),
    ).toMatchObject([
      { head, commit: last },
      trailers(last),
      { sha: code, exact: true },
      true,
      false,
      true,
      false,
      undefined,
      [{ sha: last, subject: 'Manifest 9' }, { subject: 'Manifest 8' }],
      undefined,
    ]);
    expect(snapshot(ci)).toEqual(before);
  });

  test('deepens from a linked worktree, through a relative remote', async () => {
    const { remote, clone, code } = longHistory();
    const ci = clone('--depth=1');
    const linked = folder();
    git(ci, 'worktree', 'add', '--detach', linked);
    git(ci, 'remote', 'set-url', 'origin', `../${remote.split('/').at(-1)}`);
    expect(await lastChange(linked)).toEqual({ sha: code, exact: true });
  });

  test('that cannot be deepened says so', async () => {
    const { remote, clone, first, last } = longHistory();
    const ci = clone('--depth=1');
    rmSync(remote, { recursive: true });
    const { source, branch } = await open(ci);
    expect(await source.lastChange(inputs(ci))).toEqual({ sha: last, exact: false });
    expect(await source.descends((await source.state()).head, first)).toBeUndefined();
    await expect(branch.checkout()).rejects.toMatchObject({ failure: { reason: 'RemoteUnreachable' } });
  });
});

test('manifests in another folder hide no input of the same name', async () => {
  const { dir } = repository({ 'api/src/main.js': '1' });
  write(dir, { 'api/src/main.js': '2', 'api/src/new.js': '' });
  expect(await (await openSource(dir)).uncommitted(inputs(dir, ['api/src'], ['ops/src'], ['api/ship.yaml']))).toEqual({
    modified: ['api/src/main.js'],
    untracked: ['api/src/new.js'],
    missing: [],
    links: [],
  });
});

test('uncommitted changes are listed and hashed by content, staged or not', async () => {
  const { dir } = repository({ '.gitignore': 'ignored', 'src/gone.js': '' });
  const source = await openSource(dir);
  const hash = () => source.dirtyHash(inputs(dir));
  write(dir, { [APP]: 'x', ignored: 'x', 'src/new é.js': 'x' });
  expect(await hash()).toBeUndefined();
  write(dir, { 'src/main.js': '2' });
  rmSync(join(dir, 'src/gone.js'));
  expect(await source.uncommitted(inputs(dir))).toEqual({
    modified: ['src/gone.js', 'src/main.js'],
    untracked: ['src/new é.js'],
    missing: [],
    links: [],
  });
  const unstaged = await hash();
  git(dir, 'add', '-u');
  expect(await hash()).toBe(unstaged);
  write(dir, { 'src/main.js': '3' });
  expect(await hash()).not.toBe(unstaged);
});
