import { hash } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, isAbsolute, posix, relative, resolve, sep } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { LayersBuild, Project } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import { holds } from '../../system/paths.js';
import { leftOutOf } from './left-out.js';

/** `path` is in the image, without the leading slash. `stamp` changes whenever the file is written. */
export type LayerFile = { path: string; mode: number } & (
  | { type: 'Directory' }
  | { type: 'SymbolicLink'; source: string; linkpath: string }
  | { type: 'File'; source: string; size: number; stamp: string; changedMs: number }
);

export type LayerFiles = {
  /** For people: the `copy` entry, or its dependencies. */
  name: string;
  destination: string;
  /** The same in every run on this machine. */
  place: string;
  /** In an order that no file system or locale changes. */
  files: LayerFile[];
  size: number;
  /** Stands for the files without reading them. Absent where one is so new that a write might not show in its times. */
  fingerprint?: string;
};

// The coarsest clock that a file system keeps.
const SETTLED_MS = 2000;

/**
 * The layers of one `copy` entry: its dependencies, if it has any, and the rest.
 * The destination folder and its parents are not listed, so those of the base image keep their owners and modes.
 */
export async function layersOf(
  project: Project,
  build: LayersBuild,
  [source, destination]: [string, string],
): Promise<LayerFiles[]> {
  const top = resolve(project.dir, source);
  const leftOut = await leftOutOf(project, build, top);
  // The walk holds the event loop, so requests that are ready go out first.
  await nextTurn();
  const started = Date.now();
  const own: LayerFile[] = [];
  const dependencies: LayerFile[] = [];
  const apart = build.dependencies.includes(basename(top)) ? [] : build.dependencies;
  const walk = (folder: string, into: string, files: LayerFile[]) => {
    for (const name of readdirSync(folder).sort()) {
      const file = folder + sep + name;
      const stats = lstatSync(file);
      if (leftOut(file, stats)) continue;
      const entry = describe(file, into ? `${into}/${name}` : name, stats);
      const layer = entry.type === 'Directory' && apart.includes(name) ? dependencies : files;
      layer.push(entry);
      if (entry.type === 'Directory') walk(file, entry.path, layer);
    }
  };
  const target = posix.join('/', destination).slice(1);
  const stats = statSync(top);
  if (stats.isDirectory()) walk(top, target.replace(/\/$/, ''), own);
  else own.push(describe(top, !target || target.endsWith('/') ? target + basename(top) : target, stats));

  const layer = (name: string, files: LayerFile[]): LayerFiles => {
    const size = files.reduce((sum, file) => sum + (file.type === 'File' ? file.size : 0), 0);
    const settled = files.every((file) => file.type !== 'File' || file.changedMs < started - SETTLED_MS);
    const place = [project.file, name, destination].join('\0');
    return { name, destination, place, files, size, fingerprint: settled ? fingerprintOf(files) : undefined };
  };
  return [...(dependencies.length ? [layer(`the dependencies in ${source}`, dependencies)] : []), layer(source, own)];
}

function fingerprintOf(files: LayerFile[]): string {
  const detail = (file: LayerFile) => ('stamp' in file ? file.stamp : 'linkpath' in file ? file.linkpath : '');
  const text = files.map((file) => `${file.type} ${file.mode} ${file.path}\0${detail(file)}\0`).join('');
  return hash('sha256', text);
}

function describe(source: string, path: string, stats: Stats): LayerFile {
  if (/(^|\/)\.wh\./.test(path)) throw unfit(source, 'in an image, a name that starts with .wh. deletes');
  if (stats.isDirectory()) return { type: 'Directory', path, mode: 0o755 };
  if (stats.isSymbolicLink())
    return { type: 'SymbolicLink', path, mode: 0o777, source, linkpath: readlinkSync(source).replaceAll(sep, '/') };
  if (!stats.isFile()) throw unfit(source, 'it is a socket, pipe or device');
  const { size, ino, mtimeMs, ctimeMs } = stats;
  // Git keeps only this bit. The others come from the machine's umask.
  const mode = stats.mode & 0o100 ? 0o755 : 0o644;
  // Programs set the time of modification as they like, but not the time of change.
  return { type: 'File', path, mode, source, size, stamp: `${size} ${ino} ${mtimeMs} ${ctimeMs}`, changedMs: ctimeMs };
}

function unfit(file: string, why: string): ShipError {
  const remedy = 'Remove it, or add it to `ignore`.';
  return new ShipError({ reason: 'CannotCopy', message: `${file} cannot go into an image: ${why}`, remedy });
}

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
