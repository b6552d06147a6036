import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { once } from './once.js';

/** The nearest folder, from `dir` upwards, that has one of `names`. */
export function folderWith(dir: string, ...names: string[]): string | undefined {
  if (names.some((name) => existsSync(join(dir, name)))) return dir;
  return dir === dirname(dir) ? undefined : folderWith(dirname(dir), ...names);
}

/** A file that ships in the package. The depth of this module differs between the source and the bundle. */
export const packagedFile = (...path: string[]) =>
  join(folderWith(dirname(fileURLToPath(import.meta.url)), 'package.json') ?? '/', ...path);

export const version = once((): string => JSON.parse(readFileSync(packagedFile('package.json'), 'utf8')).version);
