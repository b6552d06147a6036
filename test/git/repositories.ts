import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, beforeEach, vi } from 'vitest';
import { openBranch } from '../../src/git/branch.js';
import { openSource } from '../../src/git/source.js';

const base = realpathSync(mkdtempSync(join(tmpdir(), 'ship-git-')));
afterAll(() => rmSync(base, { recursive: true, force: true }));
afterEach(() => vi.unstubAllEnvs());
beforeEach(() => {
  for (const name of Object.keys(process.env))
    if (/^(GIT|CI_|EMAIL$)|BRANCH|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv('GIT_CONFIG_GLOBAL', join(folder(), 'config'));
  vi.stubEnv('GIT_CONFIG_NOSYSTEM', '1');
});

export const MANIFEST = 'kind: Deployment\nimage: api:old\nreplicas: 1\n';
export const APP = 'deploy/app.yaml';

export const folder = () => mkdtempSync(join(base, 'r-'));
export const read = (dir, path = APP) => readFileSync(join(dir, path), 'utf8');

export function git(dir, ...args) {
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@test.invalid'];
  return execFileSync('git', [...identity, ...args], { cwd: dir, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
}

export function write(dir, files, mode = 0o644) {
  for (const [path, text] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text, { mode });
  }
}

export function commit(dir, files, message = 'Change') {
  write(dir, files);
  git(dir, 'add', '-A');
  git(dir, 'commit', '--allow-empty', '-m', message);
  return git(dir, 'rev-parse', 'HEAD');
}

export function push(dir, files, message?) {
  const sha = commit(dir, files, message);
  git(dir, 'push', 'origin', 'HEAD:main');
  return sha;
}

export function repository(files = {}, ...options) {
  const dir = folder();
  git(dir, 'init', '-b', 'main', ...options);
  const first = commit(dir, { [APP]: MANIFEST, 'src/main.js': '1', 'ship.yaml': 'name: shop\n', ...files }, 'Start');
  return { dir, first };
}

export function published(files = {}, ...options) {
  const { dir, first } = repository(files, ...options);
  const remote = folder();
  git(remote, 'clone', '--bare', dir, '.');
  git(dir, 'remote', 'add', 'origin', remote);
  const clone = (...flags) => {
    const copy = folder();
    git(copy, 'clone', ...flags, pathToFileURL(remote).href, '.');
    return copy;
  };
  return { dir, first, remote, clone };
}

/** Every file's content and time, `.git` included. */
export function snapshot(dir) {
  return readdirSync(dir, { recursive: true, encoding: 'utf8' })
    .filter((path) => statSync(join(dir, path)).isFile())
    .map((path) => {
      const hash = createHash('sha1').update(readFileSync(join(dir, path)));
      return `${path} ${statSync(join(dir, path)).mtimeMs} ${hash.digest('hex')}`;
    });
}

export const inputs = (dir, include = ['.'], exclude = ['deploy'], always = ['ship.yaml']) => {
  const absolute = (paths) => paths.map((path) => join(dir, path));
  return { include: absolute(include), exclude: absolute(exclude), always: absolute(always) };
};

export const trailers = (source) => ({ release: 'shop', environment: 'staging', source, images: { api: 'api:new' } });

export async function open(dir, config = {}) {
  const warnings: string[] = [];
  const source = await openSource(dir);
  const warn = (message) => warnings.push(message);
  const branch = await openBranch({ source, dir, config: { push: true, pullRequest: false, ...config }, warn });
  const prepare = async (path = APP, tag = 'new') => {
    const checkout = await branch.checkout();
    const before = read(checkout.dir, path);
    const edits = [{ path, before, after: before.replace(/api:\w+/, `api:${tag}`) }];
    return branch.prepare(checkout.tip, edits, trailers((await source.state()).commit));
  };
  const deploy = async (path?, tag?) => {
    const sha = await prepare(path, tag);
    if ((await branch.publish(sha)) !== 'published') throw new Error('The tip moved');
    return sha;
  };
  return { source, branch, warnings, prepare, deploy };
}
