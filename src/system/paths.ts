import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { once } from './once.js';

/** Whether `path` is `folder`, or lies in it. */
export function holds(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** A path in the folder that ship keeps between runs. */
export const cachePath = (...path: string[]) =>
  join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'ship', ...path);

/** The nearest folder, from `dir` upwards, that has one of `names`. */
export function folderWith(dir: string, ...names: string[]): string | undefined {
  if (names.some((name) => existsSync(join(dir, name)))) return dir;
  return dir === dirname(dir) ? undefined : folderWith(dirname(dir), ...names);
}

/** A file that ships in the package. The depth of this module differs between the source and the bundle. */
export const packagedFile = (...path: string[]) =>
  join(folderWith(dirname(fileURLToPath(import.meta.url)), 'package.json') ?? '/', ...path);

export const version = once((): string => JSON.parse(readFileSync(packagedFile('package.json'), 'utf8')).version);

let root: string | undefined;

/** A new private folder, removed when the process ends. */
export function scratchFolder(purpose: string): string {
  if (!root) {
    const made = realpathSync(mkdtempSync(join(tmpdir(), 'ship-')));
    process.once('exit', () => rmSync(made, { recursive: true, force: true }));
    root = made;
  }
  return mkdtempSync(join(root, `${purpose}-`));
}
