import { beforeAll, expect, test, vi } from 'vitest';
import { currentPullRequest } from '../../../src/git/hosting/connect.js';
import { HostDenied } from '../../../src/git/hosting/errors.js';
import { commentLimit, upsertComment } from '../../../src/git/hosting/upsert.js';
import { app } from '../../support/app.js';
import { useGitea } from '../../support/gitea.js';
import { shipJson } from '../../support/releases.js';
import { withCluster, withProgram } from '../../support/sandbox.js';
import { bumpAndCommit, manifestOf, shipYaml } from '../projects.js';
import { APP, commit, folder, git, inputs, open, push, repository } from '../repositories.js';

const STYLES = ['merge', 'squash', 'rebase'];
const SHOP = { release: 'shop', environment: 'staging' };

withProgram('gitea')('a real Gitea', () => {
  const gitea = useGitea();
  let ci;
  beforeAll(async () => {
    ci = await gitea.user();
    ci.token = await gitea.token(ci, ['write:repository', 'write:issue', 'read:user']);
  });

  async function hosted(files, { dir, first } = repository(files)) {
    const { path, remote, url } = await gitea.repository(gitea.admin, [ci]);
    git(dir, 'config', 'remote.origin.url', remote);
    git(dir, 'push', 'origin', 'main');
    vi.stubEnv('GITEA_HOST', gitea.url);
    vi.stubEnv('GITEA_TOKEN', ci.token);
    const api = (method, rest, body?) => gitea.api(method, `/repos/${path}${rest}`, body);
    // Gitea learns of a push, and works out whether a merge is possible, in the background.
    await vi.waitFor(() => api('GET', '/branches/main'), { timeout: 30_000, interval: 100 });
    const merge = (number, Do) =>
      vi.waitFor(() => api('POST', `/pulls/${number}/merge`, { Do }), { timeout: 30_000, interval: 200 });
    const login = url.replace('//', `//${ci.name}:${ci.token}@`);
    const job = (...flags) => {
      const copy = folder();
      git(copy, 'clone', ...flags, login, '.');
      return copy;
    };
    return { dir, first, path, login, api, merge, job };
  }

  test.each(STYLES)(
    'after a %s the tag stays, the release is known, and its revert is a pull request',
    async (style) => {
      const files = { [APP]: manifestOf('shop'), 'ship.yaml': shipYaml('shop', { pullRequest: true }) };
      const { dir, first, path, api, merge, job } = await hosted(files);
      const opened = await bumpAndCommit(job('--depth=1'));
      expect(opened).toMatchObject({ outcome: 'committed', pullRequest: `${gitea.url}/${path}/pulls/1` });
      push(dir, { 'deploy/notes.txt': 'The branch moves meanwhile' });
      await merge(1, style);

      const after = job('--depth=1');
      const { source, branch } = await open(after, { pullRequest: true });
      expect(await source.lastChange(inputs(after))).toEqual({ sha: first, exact: true });
      expect((await source.ownHead())?.source.slice(0, 12)).toBe(opened.tag);
      expect(await bumpAndCommit(job())).toMatchObject({ outcome: 'unchanged', pullRequest: undefined });

      const [merged] = await branch.history(SHOP, 5);
      await expect(branch.revert(merged.sha, 'failed')).rejects.toThrow(`${gitea.url}/${path}/pulls/2`);
      await merge(2, style);
      const undone = job();
      expect(git(undone, 'diff', first, '--', APP)).toBe('');
      expect(await branch.history(SHOP, 5)).toMatchObject([{ sha: merged.sha, reverted: true }]);
      expect((await bumpAndCommit(undone)).failure).toMatchObject({ reason: 'AlreadyUndone' });
      expect(await api('GET', '/pulls?state=open')).toEqual([]);
    },
  );

  test("a config repository's protected branch points to pull requests, and then gets one, updated in place", async () => {
    const config = await hosted({ [APP]: manifestOf('shop') });
    await config.api('POST', '/branch_protections', { rule_name: 'main' });
    vi.stubEnv('CONFIG_REPOSITORY', config.login);
    const settings = { repository: '$'.concat('{CONFIG_REPOSITORY}'), branch: 'main' };
    const { dir } = repository({
      'ship.yaml': shipYaml('shop', settings),
      'pull.yaml': shipYaml('shop', { ...settings, pullRequest: true }),
    });
    const refused = await bumpAndCommit(dir);
    expect(refused.failure).toMatchObject({
      reason: 'PushRefused',
      remedy: expect.stringContaining('pullRequest: true'),
    });
    expect(JSON.stringify(refused)).not.toContain(ci.token);

    const run = () => bumpAndCommit(dir, { file: 'pull.yaml' });
    await run();
    commit(dir, { 'src/main.js': '2' });
    const updated = await run();
    const title = `Deploy shop to staging at ${updated.tag}`;
    const pulls = await config.api('GET', '/pulls?state=all');
    expect(pulls).toMatchObject([
      { title, html_url: updated.pullRequest, body: expect.stringContaining(`shop:${updated.tag}@`) },
    ]);
    expect(await run()).toMatchObject({ commit: updated.commit, pullRequest: updated.pullRequest });
  });

  test("finds a push's pull request, and keeps one comment of its own", async () => {
    const { dir, path, api } = await hosted({});
    const sha = commit(dir, { 'src/main.js': '2' });
    git(dir, 'push', 'origin', 'HEAD:feature');
    await vi.waitFor(() => api('POST', '/pulls', { head: 'feature', base: 'main', title: 'A change' }), {
      timeout: 30_000,
    });
    await api('POST', '/issues/1/comments', { body: '<!-- ship:m -->\n\ncopied' });
    const job = (GITEA_TOKEN) =>
      currentPullRequest({
        GITEA_ACTIONS: 'true',
        GITHUB_SERVER_URL: gitea.url,
        GITHUB_REPOSITORY: path,
        GITHUB_SHA: sha,
        GITEA_TOKEN,
      });
    const current = await job(ci.token);
    expect(current).toMatchObject({ number: 1, base: 'main' });
    const actions = [];
    for (const text of ['x'.repeat(commentLimit(current, 'm')), 'short\n', 'short\n'])
      actions.push((await upsertComment(current, 'm', text)).action);
    expect(actions).toEqual(['created', 'updated', 'unchanged']);
    expect((await api('GET', '/issues/1/comments')).map(({ body }) => body.trim().split('\n').at(-1))).toEqual([
      'copied',
      'short',
    ]);
    const reader = await job(await gitea.token(ci, ['read:repository', 'read:issue', 'read:user']));
    await expect(upsertComment(reader, 'm', 'other')).rejects.toBeInstanceOf(HostDenied);
  });

  withCluster('with a cluster', () => {
    test.each(STYLES)(
      'the program opens a pull request, follows its %s, and exits 4 with a revert when that fails',
      { timeout: 600_000 },
      async (style) => {
        const verify = [{ run: ['node', '-e', 'process.exit(Number(process.env.VERDICT ?? 0))'] }];
        const greeter = await app({ environment: { git: { pullRequest: true }, soak: 0, verify } });
        const { api, merge, job } = await hosted({}, { dir: greeter.dir, first: '' });
        const opened = await shipJson(job('--depth=1'), 'deploy');
        expect(opened).toMatchObject({ exitCode: 0, outcome: 'committed', pullRequest: expect.stringMatching(/\/1$/) });
        expect((await api('GET', '/pulls/1')).body).toContain('create Deployment/greeter');
        await merge(1, style);

        const after = job('--depth=1');
        const [{ tag, digest }] = opened.images;
        const applied = await shipJson(after, 'run', 'apply');
        expect(applied).toMatchObject({ exitCode: 0, images: [{ tag, digest }] });
        expect(await shipJson(after, 'run', 'rollout', 'verify')).toMatchObject({ exitCode: 0, images: [{ tag }] });
        vi.stubEnv('VERDICT', '1');
        const failed = await shipJson(after, 'run', 'rollout', 'verify');
        const [revert] = await api('GET', '/pulls?state=open');
        expect(failed).toMatchObject({
          ...{ exitCode: 4, outcome: 'stuck' },
          undo: { left: [{ reason: 'RevertProposed', message: expect.stringContaining(revert.html_url) }] },
        });
        expect(JSON.stringify([opened, failed])).not.toContain(ci.token);
      },
    );
  });
});
