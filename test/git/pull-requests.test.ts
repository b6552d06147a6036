import { describe, expect, test, vi } from 'vitest';
import { startForge } from '../support/forges.js';
import { bumpAndCommit, manifestOf, shipYaml } from './projects.js';
import { APP, commit, git, open, published, push, write } from './repositories.js';

const BRANCH = 'ship/shop/staging';

/** A bare repository that goes by an address on the stand-in. */
async function setUp(kind, pullRequest = true) {
  const server = await startForge(kind);
  for (const [name, value] of Object.entries(server.job())) vi.stubEnv(name, value);
  const origin = published({ [APP]: manifestOf('shop'), 'ship.yaml': shipYaml('shop', { pullRequest }) });
  const url = `${server.url}/${server.repository}.git`;
  git(origin.dir, 'config', '--global', `url.file://${origin.remote}.insteadOf`, url);
  const job = (depth = '--depth=1') => {
    const dir = origin.clone(depth);
    git(dir, 'remote', 'set-url', 'origin', url);
    return dir;
  };
  return { ...origin, server, job, at: (ref) => git(origin.remote, 'rev-parse', ref) };
}

describe.each(['github', 'gitlab'])('on %s', (kind) => {
  test('one pull request follows the newest commit, and nothing else moves', async () => {
    const { dir, remote, server, job, at, first } = await setUp(kind);
    const older = job();
    expect(await bumpAndCommit(older, { dryRun: true })).toMatchObject({ outcome: 'planned', pullRequest: undefined });
    expect(git(remote, 'branch')).toBe('* main');
    const opened = await bumpAndCommit(older);
    expect(opened).toMatchObject({
      outcome: 'committed',
      commit: at(BRANCH),
      pullRequest: expect.stringMatching(/\/1$/),
    });
    expect([at('main'), git(older, 'rev-parse', 'HEAD'), git(older, 'status', '-s')]).toEqual([first, first, '']);
    expect(git(remote, 'log', '-1', '--format=%s', BRANCH)).toBe(`Deploy shop to staging at ${opened.tag}`);

    const newest = push(dir, { 'src/main.js': '2' });
    expect(await bumpAndCommit(older)).toMatchObject({ commit: opened.commit, pullRequest: opened.pullRequest });
    expect(server.writes).toHaveLength(1);

    const updated = await bumpAndCommit(job());
    expect(await bumpAndCommit(older)).toMatchObject({ outcome: 'superseded' });
    expect([at(BRANCH), at(`${BRANCH}^`), at('main')]).toEqual([updated.commit, newest, newest]);
    expect(server.pulls).toMatchObject([
      { head: BRANCH, base: 'main', title: `Deploy shop to staging at ${updated.tag}` },
    ]);
    expect(server.pulls[0].body).toMatch(new RegExp(`^\\+ +image: .*shop:${updated.tag}@`, 'm'));
  });
});

test("never overwrites someone's commit or amendment, and is content while it still proposes the same", async () => {
  const { dir, job, clone, at } = await setUp('github');
  const same = job();
  await bumpAndCommit(same);
  push(dir, { 'src/main.js': '2' });
  const newer = job();
  const reviewer = clone(`--branch=${BRANCH}`);
  const theirs = commit(reviewer, { 'deploy/more.yaml': '' }, 'Add more');
  git(reviewer, 'push');
  expect(await bumpAndCommit(same)).toMatchObject({ outcome: 'committed' });
  const refused = { outcome: 'failed', failure: { reason: 'ForeignCommit', logs: [expect.any(String)] } };
  expect(await bumpAndCommit(newer, { retry: true })).toMatchObject(refused);
  expect(at(BRANCH)).toBe(theirs);

  git(reviewer, 'reset', '--soft', 'HEAD^');
  vi.stubEnv('GIT_COMMITTER_DATE', new Date(Date.now() + 60_000).toISOString());
  git(reviewer, 'commit', '--amend', '--no-edit');
  git(reviewer, 'push', '--force');
  expect(await bumpAndCommit(newer)).toMatchObject(refused);
  expect(at(BRANCH)).toBe(git(reviewer, 'rev-parse', 'HEAD'));
});

test('runs at once leave one pull request, with the newest commit', async () => {
  const { dir, remote, server, job } = await setUp('gitlab');
  const jobs = [2, 3, 4].map((version) => push(dir, { 'src/main.js': `${version}` }) && job());
  const results = await Promise.all(jobs.map((one) => bumpAndCommit(one)));
  expect(results.map(({ failure }) => failure)).toEqual([undefined, undefined, undefined]);
  const title = `Deploy shop to staging at ${results[2].tag}`;
  expect([git(remote, 'log', '-1', '--format=%s', BRANCH), server.pulls.map(({ title }) => title)]).toEqual([
    title,
    [title],
  ]);
});

test('closes a pull request that the branch has overtaken', async () => {
  const { dir, server, job } = await setUp('github');
  const { tag } = await bumpAndCommit(job());
  const newer = push(dir, { 'src/main.js': '2' }).slice(0, 12);
  git(dir, 'fetch', 'origin');
  push(dir, { [APP]: `${git(dir, 'show', `origin/${BRANCH}:${APP}`).replace(tag, newer)}\n` });
  expect(await bumpAndCommit(job('--depth=3'))).toMatchObject({ outcome: 'unchanged' });
  expect(server.pulls).toMatchObject([{ open: false }]);
});

test('without a token nothing is pushed, and a pull request that was refused is opened by the next run', async () => {
  const { remote, server, job } = await setUp('github');
  const dir = job();
  vi.stubEnv('GITHUB_TOKEN', undefined);
  expect((await bumpAndCommit(dir)).failure).toMatchObject({ step: 'preflight', reason: 'TokenMissing' });
  expect(git(remote, 'branch')).toBe('* main');
  vi.stubEnv('GITHUB_TOKEN', server.readOnlyToken);
  expect(await bumpAndCommit(dir)).toMatchObject({ outcome: 'failed', failure: { reason: 'HostDenied' } });
  vi.stubEnv('GITHUB_TOKEN', server.token);
  expect(await bumpAndCommit(dir)).toMatchObject({ outcome: 'committed', pullRequest: expect.stringMatching(/\/1$/) });
});

test('a revert that the branch refuses gets one pull request, or says why not', async () => {
  const { remote, server, job, at, first } = await setUp('github', false);
  const { commit: sha } = await bumpAndCommit(job());
  write(remote, { 'hooks/update': '#!/bin/sh\ntest "$1" != refs/heads/main' }, 0o755);
  const revert = async () =>
    (await (await open(job())).branch.revert(String(sha), 'failed').catch((error) => error)).failure;
  for (const _ of [1, 2])
    expect(await revert()).toMatchObject({ reason: 'RevertProposed', message: expect.stringMatching(/\/pull\/1$/) });
  expect([server.writes.length, at('main'), git(remote, 'diff', first, `${BRANCH}.revert`)]).toEqual([1, sha, '']);
  expect(git(remote, 'log', '-1', '--format=%s', `${BRANCH}.revert`)).not.toContain('skip ci');
  vi.stubEnv('GITHUB_TOKEN', undefined);
  expect(await revert()).toMatchObject({ reason: 'PushRefused', remedy: expect.stringContaining('no token') });
});
