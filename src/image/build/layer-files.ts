import { lstatSync, readdirSync, readlinkSync, type Stats, statSync } from 'node:fs';
import { basename, join, posix, resolve, sep } from 'node:path';
import type { Project } from '../../config/project.js';
import { ShipError } from '../../failure/error.js';
import { secretSource } from '../secret-source.js';

/** `path` is in the image, without the leading slash. */
export type LayerFile = { path: string; mode: number } & (
  | { type: 'Directory' }
  | { type: 'SymbolicLink'; linkpath: string }
  | { type: 'File'; source: string; size: number }
);

/**
 * What one `copy` entry puts in the image, in an order that no file system or locale changes.
 * The destination folder and its parents are not listed, so those of the base image keep their owners and modes.
 */
export function* layerFiles(project: Project, source: string, destination: string): Generator<LayerFile> {
  const key = project.sign && 'key' in project.sign && secretSource(project.sign.key, project.dir);
  const leftOut = new Set([...project.manifestPaths, ...(key && 'file' in key ? [key.file] : [])]);
  function* within(folder: string, into: string): Generator<LayerFile> {
    for (const name of readdirSync(folder).sort()) {
      const file = join(folder, name);
      if (name === '.git' || leftOut.has(file)) continue;
      const entry = describe(file, posix.join(into, name), lstatSync(file));
      yield entry;
      if (entry.type === 'Directory') yield* within(file, entry.path);
    }
  }
  const top = resolve(project.dir, source);
  const target = posix.join('/', destination).slice(1);
  const stats = statSync(top);
  if (stats.isDirectory()) yield* within(top, target);
  else yield describe(top, !target || target.endsWith('/') ? target + basename(top) : target, stats);
}

function describe(source: string, path: string, stats: Stats): LayerFile {
  if (posix.basename(path).startsWith('.wh.')) throw unfit(source, 'in an image, a name that starts with .wh. deletes');
  if (stats.isDirectory()) return { type: 'Directory', path, mode: 0o755 };
  if (stats.isSymbolicLink())
    return { type: 'SymbolicLink', path, mode: 0o777, linkpath: readlinkSync(source).replaceAll(sep, '/') };
  if (!stats.isFile()) throw unfit(source, 'it is a socket, pipe or device');
  // Git keeps only this bit. The others come from the machine's umask.
  return { type: 'File', path, mode: stats.mode & 0o100 ? 0o755 : 0o644, source, size: stats.size };
}

function unfit(file: string, why: string): ShipError {
  const remedy = 'Remove it, or narrow `copy` so that it is left out.';
  return new ShipError({ reason: 'CannotCopy', message: `${file} cannot go into an image: ${why}`, remedy });
}
