import { execFileSync } from 'node:child_process';
import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { readOnlyBranch } from '../../src/git/branch.js';
import { openSource } from '../../src/git/source.js';
import {
  APP,
  commit,
  folder,
  git,
  inputs,
  MANIFEST,
  open,
  published,
  push,
  read,
  repository,
  snapshot,
  trailers,
  write,
} from './repositories.js';

const BUMPED = MANIFEST.replace('old', 'new');
const RELEASE = { release: 'shop', environment: 'staging' };
const failure = (reason) => ({ failure: { reason } });

describe('committing', () => {
  test("pushes only ship's edit, and the checkout follows with the user's changes intact", async () => {
    const { dir, remote, first } = published();
    write(dir, { 'staged.txt': 'x', 'src/main.js': '2' });
    git(dir, 'add', 'staged.txt');
    const status = git(dir, 'status', '--porcelain');
    const { branch, prepare, warnings } = await open(dir);
    expect(await branch.obstacles()).toEqual([]);
    const sha = await prepare();
    expect(git(dir, 'branch', '--all', '--contains', sha)).toBe('');
    expect(read(dir)).toBe(MANIFEST);
    expect(await branch.publish(sha)).toBe('published');
    expect(git(remote, 'diff', '--name-only', first, 'main')).toBe(APP);
    expect(git(remote, 'log', '-1', '--format=%an|%B')).toBe(`ship|${(await branch.message(trailers(first))).trim()}`);
    expect(git(remote, 'log', '-1', '--format=%s')).toContain('[skip ci]');
    expect(git(dir, 'rev-parse', 'HEAD', 'origin/main')).toBe(`${sha}\n${sha}`);
    expect([read(dir), git(dir, 'status', '--porcelain'), warnings]).toEqual([BUMPED, status, []]);
  });

  test('a shallow, detached CI checkout takes its branch from the CI, and is refused without one', async () => {
    const { dir, remote, clone } = published();
    push(dir, { 'src/main.js': '2' });
    const ci = clone('--depth=1');
    git(ci, 'checkout', '--detach');
    expect(await (await open(ci)).branch.obstacles()).toMatchObject([{ reason: 'DetachedHead' }]);
    vi.stubEnv('GITHUB_REF', 'refs/heads/main');
    const sha = await (await open(ci)).deploy();
    expect([git(remote, 'rev-parse', 'main'), git(ci, 'rev-parse', 'HEAD')]).toEqual([sha, sha]);
  });

  test('without a remote, or with push off, the local branch is the branch', async () => {
    const { dir, remote, first } = published();
    for (const [local, config] of [
      [repository().dir, {}],
      [dir, { push: false }],
    ]) {
      const { branch, deploy, prepare } = await open(local, config);
      const overtaken = await prepare();
      commit(local, { 'src/main.js': '2' });
      expect(await branch.publish(overtaken)).toBe('tip-moved');
      const sha = await deploy();
      expect([await branch.describe(), git(local, 'rev-parse', 'main'), read(local)]).toEqual(['main', sha, BUMPED]);
      expect(git(local, 'log', '-1', '--format=%s')).not.toContain('skip ci');
      expect(await branch.revert(sha, 'failed')).toBe(git(local, 'rev-parse', 'main'));
      expect([read(local), git(local, 'status', '--porcelain')]).toEqual([MANIFEST, '']);
    }
    expect(git(remote, 'rev-parse', 'main')).toBe(first);
  });

  test('an unpushed HEAD can be previewed, but is never pushed', async () => {
    const { dir, remote, first } = published();
    const head = commit(dir, { 'src/main.js': '2' });
    const { branch, deploy } = await open(dir);
    expect(await branch.obstacles()).toMatchObject([{ reason: 'UnpushedCommits' }]);
    expect(await branch.checkout()).toEqual({ dir, tip: head });
    await expect(deploy()).rejects.toMatchObject(failure('UnpushedCommits'));
    expect(git(remote, 'rev-parse', 'main')).toBe(first);
  });

  test("never sweeps up the user's changes to an edited file, nor a file outside", async () => {
    const { dir, first } = published();
    write(dir, { [APP]: `${MANIFEST}mine: true\n`, 'deploy/new.yaml': MANIFEST });
    const { prepare, branch } = await open(dir);
    await expect(prepare()).rejects.toMatchObject(failure('UncommittedChanges'));
    await expect(prepare('deploy/new.yaml')).rejects.toMatchObject(failure('UncommittedChanges'));
    const outside = branch.prepare(first, [{ path: '../x.yaml', before: null, after: '' }], trailers(first));
    await expect(outside).rejects.toMatchObject(failure('OutsideRepository'));
  });

  test('keeps modes, links, committed line ends and a BOM, and honours autocrlf and clean filters', async () => {
    const crlf = `\uFEFF${MANIFEST.replaceAll('\n', '\r\n')}`;
    const { dir, remote, clone } = published({ 'crlf.yaml': crlf, 'é [1].yaml': MANIFEST, 'f.yaml': MANIFEST });
    chmodSync(join(dir, APP), 0o755);
    symlinkSync(APP, join(dir, 'link.yaml'));
    push(dir, { '.gitattributes': 'f.yaml filter=case\n' });
    const filters = ['-c', 'filter.case.smudge=sed s/kind/KIND/', '-c', 'filter.case.clean=sed s/KIND/kind/'];
    const windows = clone('-c', 'core.autocrlf=true', ...filters);
    expect(read(windows, 'f.yaml')).toContain('KIND: Deployment\r\n');
    const { deploy, warnings } = await open(windows);
    for (const path of ['link.yaml', 'crlf.yaml', 'é [1].yaml', 'f.yaml']) await deploy(path);
    for (const path of [APP, 'é [1].yaml', 'f.yaml']) expect(git(remote, 'show', `main:${path}`)).toBe(BUMPED.trim());
    expect(git(remote, 'show', 'main:crlf.yaml')).toBe(crlf.replace('old', 'new').trimEnd());
    expect(git(remote, 'ls-tree', 'main', APP, 'link.yaml')).toMatch(/^100755.*\n120000/);
    expect(warnings).toEqual([]);
  });

  test("uses the user's identity and signing set-up", async () => {
    const { dir } = repository();
    const tools = folder();
    const signature = '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n';
    write(
      tools,
      { gpg: `#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\nprintf -- '${signature}'` },
      0o755,
    );
    write(tools, {
      config: `[user]\nname=deployer\nemail=d@test.invalid\n[commit]\ngpgSign\n[gpg]\nprogram=${tools}/gpg`,
    });
    git(dir, 'config', 'include.path', join(tools, 'config'));
    expect(git(dir, 'cat-file', 'commit', await (await open(dir)).prepare())).toMatch(/author deployer <d@.*gpgsig/s);
    write(tools, { gpg: '#!/bin/sh\nexit 1' });
    await expect((await open(dir)).prepare()).rejects.toMatchObject(failure('CommitFailed'));
  });

  test('warns where the checkout cannot follow', async () => {
    const { dir, first } = published();
    git(dir, 'config', 'merge.autoStash', 'true');
    const { branch, prepare, warnings } = await open(dir);
    const sha = await prepare();
    write(dir, { [APP]: 'mine' });
    expect(await branch.publish(sha)).toBe('published');
    expect([read(dir), git(dir, 'rev-parse', 'HEAD')]).toEqual(['mine', first]);
    expect(warnings).toEqual([expect.stringContaining('git pull')]);
  });

  test.each([
    [{ repository: '../config', push: false }, 'InvalidConfig'],
    [{ pullRequest: true }, 'NoRemote'],
    [{ branch: 'a:b' }, 'InvalidBranch'],
  ])('refuses %o', (config, reason) => expect(open(repository().dir, config)).rejects.toMatchObject(failure(reason)));

  test('the read-only view has no way to write', async () => {
    const reader = readOnlyBranch((await open(repository().dir)).branch);
    expect(await reader.describe()).toBe('main');
    expect(['prepare', 'publish', 'propose', 'withdraw', 'revert'].filter((name) => name in reader)).toEqual([]);
  });
});

describe('a push that does not succeed', () => {
  test.each([
    ['full', []],
    ['shallow', ['--depth=1']],
    ['partial', ['--filter=tree:0']],
  ])('a %s clone sees a race, reads the new tip without changing, and then lands', async (_, flags) => {
    const { dir, remote, clone } = published();
    git(remote, 'config', 'uploadpack.allowFilter', 'true');
    push(dir, { 'src/main.js': '2' });
    const late = clone(...flags);
    const first = await open(late);
    const lost = await first.prepare(APP, 'late');
    push(dir, { [APP]: MANIFEST.replace('1', '2') });
    const winner = await (await open(dir)).deploy();

    const before = snapshot(late);
    const { branch } = await open(late);
    const checkout = await branch.checkout();
    expect([checkout.tip, read(checkout.dir), await branch.obstacles()]).toEqual([winner, read(dir), []]);
    expect(await branch.deployed(winner, RELEASE)).toMatchObject({ sha: winner, images: { api: 'api:new' } });
    expect(await branch.deployed(winner, { ...RELEASE, environment: 'production' })).toBeUndefined();
    expect(snapshot(late)).toEqual(before);

    expect(await first.branch.publish(lost)).toBe('tip-moved');
    const sha = await first.deploy(APP, 'late');
    expect(await first.branch.revert(lost, 'failed')).toBeUndefined();
    expect([git(remote, 'rev-parse', 'main'), git(late, 'rev-parse', 'HEAD')]).toEqual([sha, sha]);
    expect(read(late)).toBe('kind: Deployment\nimage: api:late\nreplicas: 2\n');
    git(late, 'fsck', '--connectivity-only');
  });

  test('a protected branch is a refusal, whatever its words', async () => {
    const { dir, remote, first } = published();
    write(remote, { 'hooks/pre-receive': '#!/bin/sh\necho "non-fast-forward, fetch first"\nexit 1' }, 0o755);
    await expect((await open(dir)).deploy()).rejects.toMatchObject({
      failure: { reason: 'PushRefused', logs: expect.arrayContaining(['remote: non-fast-forward, fetch first']) },
    });
    expect([git(dir, 'rev-parse', 'HEAD'), read(dir)]).toEqual([first, MANIFEST]);
  });

  test('a push whose answer was lost counts as published', async () => {
    const { dir, remote } = published();
    const tools = folder();
    const real = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
    const lossy = `if [ "$1" = push ]; then "${real}" "$@"; "${real}" update-ref -d refs/remotes/origin/main; exit 1; fi`;
    write(tools, { git: `#!/bin/sh\n${lossy}\nexec "${real}" "$@"` }, 0o755);
    vi.stubEnv('PATH', `${tools}:${process.env.PATH}`);
    const sha = await (await open(dir)).deploy();
    expect([git(remote, 'rev-parse', 'main'), git(dir, 'rev-parse', 'HEAD', 'origin/main')]).toEqual([
      sha,
      `${sha}\n${sha}`,
    ]);
  });
});

describe('reverting', () => {
  test('from a fresh shallow clone, past a change to the next line, and only once', async () => {
    const { dir, remote, clone, first } = published();
    const sha = await (await open(dir)).deploy();
    for (let n = 2; n < 12; n++) commit(dir, { [APP]: BUMPED.replace('1', String(n)) });
    git(dir, 'push', 'origin', 'main');
    const other = clone('--depth=1');
    const revert = await (await open(other)).branch.revert(sha, 'interrupted');
    expect(read(other)).toBe(MANIFEST.replace('1', '11'));
    expect(await (await open(other)).source.ownHead()).toEqual({
      ...trailers(first),
      reverts: { sha, cause: 'interrupted' },
    });
    expect(await (await open(dir)).branch.revert(sha, 'failed')).toBe(revert);
    expect(git(remote, 'rev-parse', 'main')).toBe(revert);
  });

  test('a reverted release is not deployed, and a file that ship made goes again', async () => {
    const { dir, remote, clone, first } = published();
    const watcher = await open(clone());
    const { branch } = await open(dir);
    const sha = await branch.prepare(first, [{ path: 'deploy/patch.yaml', before: null, after: '' }], trailers(first));
    await branch.publish(sha);
    expect(git(remote, 'diff', '--name-only', first, 'main')).toBe('deploy/patch.yaml');
    const revert = await (await open(clone('--depth=1'))).branch.revert(sha, 'failed');
    expect(git(remote, 'diff', first, 'main')).toBe('');
    expect(await watcher.branch.deployed(String(revert), RELEASE)).toBeUndefined();
  });

  test('a commit that never reached the branch needs none, from any clone', async () => {
    const { dir, clone } = published();
    push(dir, { 'src/main.js': '2' });
    const sha = await (await open(dir)).prepare();
    for (const from of [dir, clone('--depth=1')])
      expect(await (await open(from)).branch.revert(sha, 'failed')).toBeUndefined();
  });

  test("refuses where ship's line was changed, and a commit that is not ship's", async () => {
    const { dir, remote } = published();
    const { branch, deploy } = await open(dir);
    const sha = await deploy();
    const theirs = push(dir, { [APP]: MANIFEST.replace('old', 'hotfix') });
    await expect(branch.revert(sha, 'failed')).rejects.toMatchObject({
      failure: { reason: 'RevertConflict', file: APP, line: 2 },
    });
    await expect(branch.revert(theirs, 'failed')).rejects.toMatchObject(failure('ForeignCommit'));
    expect(git(remote, 'rev-parse', 'main')).toBe(theirs);
  });

  test.each(['app.k8s', 'base/Kustomization', 'base/patch'])(
    "works on %s, whose commits are known as ship's",
    async (file) => {
      const { dir, first } = repository({ [file]: MANIFEST });
      const { branch, deploy } = await open(dir);
      const sha = await deploy(file);
      const source = await openSource(dir);
      expect([(await source.lastChange(inputs(dir))).sha, await source.ownHead()]).toEqual([first, trailers(first)]);
      await branch.revert(sha, 'failed');
      expect(await (await openSource(dir)).recentChanges(inputs(dir), 3)).toEqual([first]);
      expect(read(dir, file)).toBe(MANIFEST);
    },
  );

  test('tries again after losing a race', async () => {
    const { dir, remote, clone } = published();
    const { branch, deploy } = await open(dir);
    const sha = await deploy();
    const rival = clone();
    const theirs = commit(rival, { 'src/main.js': '2' });
    write(dir, { '.git/hooks/pre-push': `#!/bin/sh\nrm "$0"\ncd "${rival}" && git push -q` }, 0o755);
    const revert = await branch.revert(sha, 'failed');
    expect([git(remote, 'rev-parse', 'main', 'main^'), read(dir)]).toEqual([`${revert}\n${theirs}`, MANIFEST]);
  });
});
