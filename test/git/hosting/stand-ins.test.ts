import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { currentPullRequest } from '../../../src/git/hosting/connect.js';
import { HostDenied } from '../../../src/git/hosting/errors.js';
import { commentLimit, upsertComment, upsertPullRequest } from '../../../src/git/hosting/upsert.js';
import { startForge } from '../../support/forges.js';
import { scratch } from '../../support/sandbox.js';

const WANTED = { head: 'ship/shop/staging', base: 'main', title: 'Deploy', body: 'one\n' };
const reason = (reason) => ({ failure: { reason } });

async function setUp(kind) {
  const server = await startForge(kind);
  const pull = server.addPull();
  return { server, pull, current: await currentPullRequest(server.job(pull)) };
}

describe.each(['github', 'gitlab'])('%s', (kind) => {
  test("keeps one comment, on the third page, and never edits another's that quotes its marker", async () => {
    const { server, current } = await setUp(kind);
    for (let n = 0; n < 210; n++) server.addComment(1, 'reviewer', '<!-- ship:staging -->\n\ncopied');
    server.addComment(1, server.account, '> <!-- ship:staging -->\n\nquoted with the same account');
    const others = structuredClone(server.comments);
    const actions = [];
    for (const [marker, text] of [
      ['staging', 'a\n'],
      ['staging', 'a\n'],
      ['staging', 'b'],
      ['staging --> 2', 'c'],
    ])
      actions.push((await upsertComment(current, marker, text)).action);
    expect(actions).toEqual(['created', 'unchanged', 'updated', 'created']);
    expect(server.comments.slice(0, 211)).toEqual(others);
    expect(server.comments.slice(211).map(({ body }) => body)).toEqual([
      '<!-- ship:staging -->\n\nb',
      '<!-- ship:staging%20%2D-%3E%202 -->\n\nc',
    ]);
  });

  test("keeps one pull request, passing over forks' and closed ones, and leaves a draft a draft", async () => {
    const { server, current } = await setUp(kind);
    server.addPull({ head: WANTED.head, open: false });
    const made = await upsertPullRequest(current.host, WANTED);
    for (let n = 0; n < 101; n++) server.addPull({ head: WANTED.head, fork: true });
    expect(await upsertPullRequest(current.host, WANTED)).toEqual({ action: 'unchanged', url: made.url });
    server.pulls[2].title = 'Draft: Deploy';
    await upsertPullRequest(current.host, { ...WANTED, title: 'Again', body: 'two' });
    await current.host.close(3);
    expect(made).toEqual({ action: 'created', url: expect.stringMatching(/\/3$/) });
    expect(server.pulls[2]).toMatchObject({ title: 'Draft: Again', body: 'two', open: false });
    expect(server.writes).toHaveLength(3);
  });

  test('waits out rate limits and outages, and makes nothing twice when an answer is lost', async () => {
    const { server, current } = await setUp(kind);
    server.failNext(/^GET .*\/1\//, 'spent');
    server.failNext(/^GET .*state=/, { status: 502 });
    server.failNext(/^POST .*(pulls|merge_requests)$/, 'throttled');
    server.failNext(/^POST .*(pulls|merge_requests)$/, 'lost');
    server.failNext(/^POST .*\/1\//, 'lost');
    await Promise.all([upsertComment(current, 'm', 'text'), upsertPullRequest(current.host, WANTED)]);
    expect([server.comments.length, server.pulls.length, server.writes.length]).toEqual([1, 2, 3]);
  });

  test('two runs at once open one pull request', async () => {
    const { server, current } = await setUp(kind);
    const [a, b] = await Promise.all([1, 2].map(() => upsertPullRequest(current.host, WANTED)));
    expect([a.url, server.pulls.length]).toEqual([b.url, 2]);
  });

  test('refuses with a typed error that says what the token lacks', async () => {
    const { server, pull } = await setUp(kind);
    for (const [token, remedy] of [
      [server.readOnlyToken, /pull-requests: write|scope `api`/],
      ['expired', /expired/],
      ['', /^Set GIT(HUB|LAB)_TOKEN\./],
    ]) {
      const error = await upsertComment(await currentPullRequest(server.job(pull, token)), 'm', 'text').catch(
        (error) => error,
      );
      expect([error instanceof HostDenied, error.failure.remedy]).toEqual([true, expect.stringMatching(remedy)]);
    }
    expect(server.comments).toEqual([]);
  });

  test('takes a text up to the stated limit, and sends none beyond it', async () => {
    const { server, current } = await setUp(kind);
    const text = 'x'.repeat(commentLimit(current, 'm'));
    await upsertComment(current, 'm', text);
    await expect(upsertComment(current, 'm', `${text}x`)).rejects.toMatchObject(reason('TextTooLong'));
    expect(server.writes).toHaveLength(1);
  });

  test('finds the pull request of a push, by its branch or else its commit', async () => {
    const { server } = await setUp(kind);
    const sha = 'ab'.repeat(20);
    server.addPull({ head: 'old', open: false, commits: [sha] });
    server.addPull({ head: 'lower', base: 'next', commits: [sha] });
    server.addPull({ head: 'upper', base: 'lower', commits: [sha] });
    const find = (branch?, token?) =>
      currentPullRequest({
        ...server.job(undefined, token),
        ...{
          GITHUB_SHA: sha,
          CI_COMMIT_SHA: sha,
          GITHUB_REF: branch && `refs/heads/${branch}`,
          CI_COMMIT_BRANCH: branch,
        },
      });
    expect(await find()).toMatchObject({ number: 3, base: 'next', repository: server.repository });
    expect(await find('upper')).toMatchObject({ number: 4, base: 'lower' });
    expect([await find('main'), await find('upper', '')]).toEqual([undefined, undefined]);
  });
});

test('knows a pull request from the event of pull_request_target, and none outside CI', async () => {
  const server = await startForge('github');
  const file = join(scratch(), 'event.json');
  writeFileSync(file, JSON.stringify({ pull_request: { number: 9, base: { ref: 'next' } } }));
  const env = { ...server.job(), GITHUB_REF: 'refs/heads/next', GITHUB_EVENT_PATH: file };
  expect(await currentPullRequest(env)).toMatchObject({ number: 9, base: 'next' });
  expect(await currentPullRequest({ ...env, GITHUB_ACTIONS: undefined })).toBeUndefined();
  expect(server.requests).toEqual([]);
});

test('gives GitLab no quick action, and still knows the text as unchanged', async () => {
  const { server, current } = await setUp('gitlab');
  const body = '````\n```\n/merge\n````';
  for (const _ of [1, 2]) {
    await upsertComment(current, 'm', body);
    await upsertPullRequest(current.host, { ...WANTED, body });
  }
  expect([server.commands, server.writes.length]).toEqual([[], 2]);
});

test('follows a renamed repository, but takes the token to no other server', async () => {
  const [{ server, current }, other] = await Promise.all([setUp('github'), startForge('github')]);
  const path = '/repos/shop/billing/pulls';
  server.failNext(/pulls/, { status: 301, headers: { location: `${server.api}${path}` } });
  expect(await current.host.from('feature')).toHaveLength(1);
  server.failNext(/pulls/, { status: 200, json: [], headers: { link: `<${other.api}${path}?page=1>; rel="next"` } });
  expect(await current.host.from('feature')).toHaveLength(1);
  server.failNext(/pulls/, { status: 301, headers: { location: `${other.api}${path}` } });
  await expect(current.host.from('feature')).rejects.toMatchObject(reason('ForgeRefused'));
  expect(other.requests).toEqual([]);
});

test('gives up at once on a long rate limit, and explains an answer that is not the API', async () => {
  const { server, current } = await setUp('github');
  server.failNext(/pulls/, { status: 403, headers: { 'retry-after': '1800' } });
  await expect(current.host.from('a')).rejects.toMatchObject({
    failure: { reason: 'RateLimited', remedy: 'Run again in 30 min.' },
  });
  server.failNext(/pulls/, { status: 200, json: 'Sign in' });
  await expect(current.host.from('a')).rejects.toMatchObject(reason('NotAForge'));
  server.failNext(/pulls/, { status: 400, json: { message: `no ${server.token}` } });
  await expect(current.host.from('a')).rejects.toThrow('(400: no ***)');
});
