import { existsSync, realpathSync } from 'node:fs';
import { basename, isAbsolute, posix, relative, resolve } from 'node:path';
import { holds } from '../../system/paths.js';
import type { LayerFile } from './layer-files.js';

/**
 * The links that lead somewhere on this machine and to nothing that is copied, as a workspace's do, each with the `copy`
 * entry that it lacks. An absolute link that leaves the repository is taken to be meant for the base image.
 */
export function danglingLinks(files: LayerFile[], copies: [string, string][], dir: string, root: string) {
  const isCopied = (target: string) =>
    copies.some(([source, destination]) => {
      const to = posix.join('/', destination);
      if (holds(target, to) || target === to + basename(source)) return true;
      return holds(to, target) && existsSync(resolve(dir, source, posix.relative(to, target)));
    });
  return files.flatMap((file) => {
    if (file.type !== 'SymbolicLink' || !existsSync(file.source)) return [];
    const target = posix.resolve('/', posix.dirname(file.path), file.linkpath);
    if (isCopied(target)) return [];
    const real = realpathSync(file.source);
    if (isAbsolute(file.linkpath) && !holds(root, real)) return [];
    return { link: relative(dir, file.source), copy: `${relative(realpathSync(dir), real)}: ${target}` };
  });
}
