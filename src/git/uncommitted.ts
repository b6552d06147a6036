import { createHash } from 'node:crypto';
import { createReadStream, existsSync, lstatSync } from 'node:fs';
import { readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { Git } from './git.js';

export type Status = { modified: string[]; untracked: string[] };

export async function readStatus(root: string, pathspecs: string[]): Promise<Status> {
  const options = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=untracked'];
  const entries = pathspecs.length > 0 ? await new Git(root).fields(['status', ...options, '--', ...pathspecs]) : [];
  const paths = (untracked: boolean) =>
    entries.filter((entry) => entry.startsWith('??') === untracked).map((entry) => entry.slice(3));
  return { modified: paths(false), untracked: paths(true) };
}

/** Hashes the files themselves: `git diff` rewrites the index, and its output depends on the user's settings. */
export async function hashChanges(root: string, { modified }: Status): Promise<string | undefined> {
  if (modified.length === 0) return undefined;
  const hash = createHash('sha256');
  for (const path of modified.toSorted()) hash.update(`${path}\0${await fingerprint(join(root, path))}\0`);
  return hash.digest('hex');
}

async function fingerprint(path: string): Promise<string> {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink()) return `link ${await readlink(path)}`;
  if (stats?.isDirectory() && existsSync(join(path, '.git')))
    return `submodule ${await new Git(path).text(['rev-parse', 'HEAD'])} ${await hashChanges(path, await readStatus(path, ['.']))}`;
  if (!stats?.isFile()) return 'deleted';
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return `${stats.mode & 0o100 ? 'program' : 'file'} ${hash.digest('hex')}`;
}
