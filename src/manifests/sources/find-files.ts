import { readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { errorCode, UsageError } from '../../failure/error.js';
import { nearest } from '../../text/nearest.js';
import { checkSize } from '../../yaml/read.js';

/** `file` is the name to show. `path` has links resolved, so that an edit does not replace a link. Both start at `dir`. */
export type FoundFile = { file: string; path: string; absolute: string };

const MANIFEST = /\.(ya?ml|json)$/i;
const KUSTOMIZATION = /^(kustomization\.ya?ml|Kustomization)$/;

/** The file at `start`, or the manifests under it in name order. Synchronous, as that is the quicker for small files. */
export function findFiles(start: string, dir: string): FoundFile[] {
  const realDir = reading('.', () => realpathSync(dir));
  const folders = new Set<string>();

  const walk = (location: string, named: boolean): FoundFile[] => {
    const file = slashed(relative(dir, location)) || '.';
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
    refuseUnrendered(name, file);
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

export function unsupported(what: string, program: string, file?: string): UsageError {
  return new UsageError({
    reason: 'UnsupportedSource',
    message: `ship does not render ${what} itself`,
    remedy: `Name a command that does, as in manifests: { command: [${program}, FOLDER] }.`,
    file,
  });
}

// Their files, taken one by one, would be patches and templates.
function refuseUnrendered(name: string, file: string): void {
  if (KUSTOMIZATION.test(name)) throw unsupported('a kustomization', 'kubectl, kustomize', file);
  if (name === 'Chart.yaml') throw unsupported('a Helm chart', 'helm, template', file);
}

function isSearched(name: string): boolean {
  return !name.startsWith('.') && name !== 'node_modules' && name !== 'ship.yaml';
}

function missing(file: string, location: string): UsageError {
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
