import { createHash } from 'node:crypto';
import { createReadStream, existsSync, lstatSync } from 'node:fs';
import { readdir, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { Git } from './git.js';
import { readStatus } from './uncommitted.js';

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
