import { existsSync, readFileSync, type Stats } from 'node:fs';
import { basename, join, relative, resolve, sep } from 'node:path';
import type { LayersBuild, Project } from '../../config/project.js';
import { resolveLinks } from '../../git/pathspecs.js';
import { holds } from '../../system/paths.js';
import { copiedPaths, sourcesBehind } from '../inputs.js';
import { sbomFileOf } from '../sbom/attached.js';
import { loginFiles, secretSource } from '../secret-source.js';
import type { Reads } from './job.js';

type LeftOut = (file: string, stats: Pick<Stats, 'isFile' | 'isDirectory'>) => boolean;

const DATA_FILE = /(\.(ya?ml|json)|[\\/]Kustomization)$/i;
const KUSTOMIZATION = /^(kustomization\.ya?ml|Kustomization)$/;
const OBJECT_FIELDS = ['apiVersion', 'kind'].map((key) => new RegExp(`^\uFEFF?${key} *:|"${key}" *:`, 'm'));

/** What is not copied from the folder `top`. */
export async function leftOutOf(project: Project, { ignore }: LayersBuild, top: string): Promise<LeftOut> {
  const key = project.sign && 'key' in project.sign && secretSource(project.sign.key, project.dir);
  const own = new Set([
    ...project.manifestPaths,
    ...(key && 'file' in key ? [key.file] : []),
    ...project.images.flatMap(({ name }) => sbomFileOf(project, name) ?? []),
  ]);
  const ignored = await matcher(ignore, resolve(project.dir));
  const isLogin = loginFiles();
  // A bump must not change the image, even where the manifests lie among its files.
  const amongManifests = project.manifestPaths.some((path) => holds(path, top));
  return (file, stats) =>
    file.endsWith(`${sep}.git`) ||
    own.has(file) ||
    isLogin(file) ||
    ignored(file, stats) ||
    (amongManifests && stats.isFile() && isManifest(file));
}

/** The same rules for single paths, which need not exist. */
export async function readsOf(project: Project, build: LayersBuild): Promise<Reads> {
  const sources = copiedPaths(build);
  const copies = await Promise.all(
    sources.map(async (source) => {
      const top = resolve(project.dir, source);
      const [real, leftOut] = [resolveLinks(top), await leftOutOf(project, build, top)];
      return (path: string) => {
        if (holds(path, real) || !holds(real, path)) return holds(path, real);
        const parts = relative(real, path).split(sep);
        return !parts.some((_, at) => {
          const file = join(top, ...parts.slice(0, at + 1));
          const isFolder = at < parts.length - 1 || path.endsWith(sep);
          return leftOut(file, { isDirectory: () => isFolder, isFile: () => !isFolder && existsSync(file) });
        });
      };
    }),
  );
  return {
    takes: (path) => copies.some((takes) => takes(path)),
    through: (link) => sourcesBehind(link, project.dir, sources),
  };
}

function isManifest(file: string): boolean {
  if (!DATA_FILE.test(file) || file.includes(`${sep}node_modules${sep}`)) return false;
  if (KUSTOMIZATION.test(basename(file))) return true;
  const text = readFileSync(file, 'utf8');
  return OBJECT_FIELDS.every((field) => field.test(text));
}

/** The rules of a `.gitignore` in `dir`: the last pattern that matches decides. */
async function matcher(patterns: string[], dir: string): Promise<LeftOut> {
  if (patterns.length === 0) return () => false;
  const { default: picomatch } = await import('picomatch');
  const rules = patterns.map((pattern) => {
    const glob = pattern.replace(/^!/, '').replace(/\/+$/, '');
    const anchored = glob.includes('/');
    const matches = picomatch(glob.replace(/^\.?\//, ''), { dot: true, windows: false });
    return { ignores: !pattern.startsWith('!'), foldersOnly: pattern.endsWith('/'), anchored, matches };
  });
  return (file, stats) => {
    const path = (file.startsWith(dir + sep) ? file.slice(dir.length + 1) : relative(dir, file)).replaceAll(sep, '/');
    const name = path.slice(path.lastIndexOf('/') + 1);
    const rule = rules.findLast(
      ({ foldersOnly, anchored, matches }) => (!foldersOnly || stats.isDirectory()) && matches(anchored ? path : name),
    );
    return rule?.ignores ?? false;
  };
}
