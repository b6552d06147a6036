import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { errorCode, UsageError } from '../../system/errors.js';
import { nearest } from '../../system/nearest.js';
import { checkSize } from '../../system/yaml/read.js';

/** `file` is the name to show. `path` has links resolved, so that an edit does not replace a link. Both start at `dir`. */
export type FoundFile = { file: string; path: string; absolute: string };

const MANIFEST = /\.(ya?ml|json)$/i;
const KUSTOMIZATIONS = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** The file at `start`, or the manifests under it in name order. Synchronous, as that is the quicker for small files. */
export function findFiles(start: string, dir: string): FoundFile[] {
  const realDir = reading('.', () => realpathSync(dir));
  const folders = new Set<string>();

  const walk = (location: string, named: boolean): FoundFile[] => {
    const file = shownFrom(dir, location);
    const name = basename(location);
    const stats = reading(file, () => statSync(location, { throwIfNoEntry: false }));
    if (!stats && (named || MANIFEST.test(name))) throw missing(file, location);
    if (!stats) return [];
    const absolute = realpathSync.native(location);
    if (stats.isDirectory()) {
      if (folders.has(absolute)) return [];
      folders.add(absolute);
      const names = reading(file, () => readdirSync(location)).sort();
      for (const entry of names) refuseUnrendered(entry, file);
      return names.filter(isSearched).flatMap((entry) => walk(join(location, entry), false));
    }
    if (!stats.isFile() || !(named || MANIFEST.test(name))) return [];
    checkSize(stats.size, file);
    return [{ file, path: slashed(relative(realDir, absolute)), absolute }];
  };
  return walk(resolve(dir, start), true);
}

/** Runs `read`, and explains a system error as being about `file`. */
export function reading<Value>(file: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    const code = errorCode(error);
    if (!code) throw error;
    throw new UsageError({
      reason: 'UnreadableFile',
      message: `${file} cannot be read (${code})`,
      remedy: 'Check the path and its permissions.',
      file,
    });
  }
}

export function kustomizationIn(folder: string): string | undefined {
  return KUSTOMIZATIONS.map((name) => join(folder, name)).find((path) => existsSync(path));
}

/** The kustomization file or the chart's folder, where `location` is one of them or holds it. */
export function packageAt(location: string): { kustomization?: string; chart?: string } {
  if (!existsSync(location)) return {};
  const folder = [...KUSTOMIZATIONS, 'Chart.yaml'].includes(basename(location)) ? dirname(location) : location;
  const kustomization = kustomizationIn(folder);
  if (kustomization) return { kustomization: join(realpathSync(folder), basename(kustomization)) };
  return existsSync(join(folder, 'Chart.yaml')) ? { chart: folder } : {};
}

/** As the user would type `path` in `dir`. */
export function shownFrom(dir: string, path: string): string {
  return slashed(relative(dir, path)) || '.';
}

// Its files, taken one by one, would be patches and templates; and rendered, it may be another environment's.
function refuseUnrendered(name: string, folder: string): void {
  if (!KUSTOMIZATIONS.includes(name) && name !== 'Chart.yaml') return;
  throw new UsageError({
    reason: 'NestedSource',
    message: `${folder} is ${name === 'Chart.yaml' ? 'a Helm chart' : 'a kustomization'}, inside a folder of plain manifests`,
    remedy: 'Name it by itself, and list the other files or folders beside it.',
    file: folder,
  });
}

function isSearched(name: string): boolean {
  return !name.startsWith('.') && name !== 'node_modules' && name !== 'ship.yaml';
}

export function missing(file: string, location: string): UsageError {
  const parent = dirname(location);
  const siblings = statSync(parent, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(parent) : [];
  const meant = nearest(
    basename(location),
    siblings.filter((name) => name !== basename(location)),
  );
  return new UsageError({
    reason: 'ManifestsMissing',
    message: `${file} does not exist`,
    remedy: meant ? `Did you mean "${meant}"?` : 'Check the path. In ship.yaml it starts at the folder of that file.',
    file,
  });
}

function slashed(path: string): string {
  return path.replaceAll(sep, '/');
}
