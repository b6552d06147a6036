import { homedir } from 'node:os';
import { isAbsolute, join, relative, sep } from 'node:path';

/** Whether `path` is `folder`, or lies in it. */
export function holds(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** A path in the folder that ship keeps between runs. */
export const cachePath = (...path: string[]) =>
  join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'ship', ...path);
