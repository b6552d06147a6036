import { createHash } from 'node:crypto';
import { createReadStream, existsSync, lstatSync, readFileSync } from 'node:fs';
import { readdir, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { Git } from './git.js';
import type { Missing, Status } from './repositories.js';

/** `flag` is from `git ls-files -v`. `record` is as `git update-index --index-info` takes it. */
type IndexEntry = { flag: string; mode: string; path: string; record: string };

const [SUBMODULE, LINK] = ['160000', '120000'];
const LFS_POINTER = /^version https:\/\/(git-lfs|hawser)\.github\.com\/spec\//;
const LFS_POINTER_BYTES = 1024;

/** How the working tree differs from HEAD, also where `git status` is silent. */
export async function readStatus(root: string, pathspecs: string[]): Promise<Status> {
  if (pathspecs.length === 0) return { modified: [], untracked: [], missing: [], links: [] };
  const git = new Git(root);
  const options = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=untracked'];
  const [listed, index, inLfs] = await Promise.all([
    git.fields(['status', ...options, '--', ...pathspecs]),
    readIndex(git, pathspecs),
    git.fields(['ls-files', '-z', '--', ':(attr:filter=lfs)']).then((paths) => new Set(paths)),
  ]);
  const paths = (untracked: boolean) =>
    listed.filter((entry) => entry.startsWith('??') === untracked).map((entry) => entry.slice(3));
  const statsOf = (path: string) => lstatSync(join(root, path), { throwIfNoEntry: false });
  const causeOf = ({ flag, mode, path }: IndexEntry): Missing['cause'] | undefined => {
    if (flag.toUpperCase() === 'S' && !existsSync(join(root, path)) && !statsOf(path)) return 'sparse';
    if (mode === SUBMODULE) return existsSync(join(root, path, '.git')) ? undefined : 'submodule';
    const stats = inLfs.has(path) ? statsOf(path) : undefined;
    const isSmall = stats?.isFile() && stats.size < LFS_POINTER_BYTES;
    return isSmall && LFS_POINTER.test(readFileSync(join(root, path), 'utf8')) ? 'lfs' : undefined;
  };
  const status: Status = { modified: paths(false), untracked: paths(true), missing: [], links: [] };
  status.links = status.untracked.filter((path) => statsOf(path)?.isSymbolicLink());
  const unwatched: IndexEntry[] = [];
  for (const entry of index) {
    const { flag, mode, path } = entry;
    const cause = causeOf(entry);
    if (cause) status.missing.push({ path: mode === SUBMODULE ? `${path}/` : path, cause });
    else if (flag !== 'H' && flag !== 'M') unwatched.push(entry);
    if (mode === LINK) status.links.push(path);
    if (mode === SUBMODULE && !cause) addSubmodule(status, path, await readStatus(join(root, path), ['.']));
  }
  return { ...status, modified: [...new Set([...status.modified, ...(await modifiedAmong(git, unwatched))])] };
}

async function readIndex(git: Git, pathspecs: string[]): Promise<IndexEntry[]> {
  return (await git.fields(['ls-files', '-z', '-v', '--stage', '--', ...pathspecs])).map((line) => ({
    flag: line.slice(0, 1),
    mode: line.slice(2, 8),
    path: line.slice(line.indexOf('\t') + 1),
    record: line.slice(2),
  }));
}

function addSubmodule(status: Status, folder: string, { modified, untracked, missing, links }: Status): void {
  const inside = (path: string) => `${folder}/${path}`;
  if (modified.length > 0) status.modified.push(folder);
  status.untracked = status.untracked.concat(untracked.map(inside));
  status.links = status.links.concat(links.map(inside));
  status.missing = status.missing.concat(missing.map(({ path, cause }) => ({ path: inside(path), cause })));
}

/** Git does not look at files marked assume-unchanged or skip-worktree, so it is given an index without the marks. */
async function modifiedAmong(git: Git, entries: IndexEntry[]): Promise<string[]> {
  if (entries.length === 0) return [];
  const unmarked = git.withOwnIndex();
  const plain = ['ignoreStat', 'splitIndex', 'sparseCheckout'].flatMap((name) => ['-c', `core.${name}=false`]);
  const input = entries.map(({ record }) => `${record}\0`).join('');
  await unmarked.bytes([...plain, 'update-index', '-z', '--index-info'], { input });
  return unmarked.fields([...plain, 'ls-files', '-z', '--modified']);
}

/** Hashes the files themselves: `git diff` rewrites the index, and its output depends on the user's settings. */
export async function hashFiles(root: string, paths: string[]): Promise<string | undefined> {
  if (paths.length === 0) return undefined;
  const hash = createHash('sha256');
  for (const path of paths.toSorted()) hash.update(`${path}\0${await fingerprint(join(root, path))}\0`);
  return hash.digest('hex');
}

async function fingerprint(path: string): Promise<string> {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink()) return `link ${await readlink(path)}`;
  if (stats?.isDirectory())
    return existsSync(join(path, '.git')) ? ofRepository(path) : `folder ${await hashFiles(path, await readdir(path))}`;
  if (!stats?.isFile()) return 'deleted';
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return `${stats.mode & 0o100 ? 'program' : 'file'} ${hash.digest('hex')}`;
}

async function ofRepository(path: string): Promise<string> {
  const head = (await new Git(path).idOf('HEAD')) ?? '';
  const { modified, untracked } = await readStatus(path, ['.']);
  return `submodule ${head} ${await hashFiles(path, [...modified, ...untracked])}`;
}
