import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { UsageError } from '../system/errors.js';
import { memoize } from '../system/once.js';
import type { Paths } from './repositories.js';

const YAML = ['.yaml', '.yml'];

/** `path` as Git names it, with links resolved: empty for the root, undefined outside it. */
export function pathFromRoot(root: string, path: string): string | undefined {
  const inner = relative(root, resolveLinks(path));
  const parts = inner.split(sep);
  return parts[0] === '..' || isAbsolute(inner) ? undefined : parts.join('/');
}

// Each of a project's images leaves out the manifests of all its releases.
const excludedFrom = memoize((root: string) => memoize((path: string) => pathFromRoot(root, path)));

/** `paths` from the root. One inside a submodule stands for the submodule, which is all that this repository knows. */
export function pathsFromRoot(root: string, { include, exclude, always }: Paths): Paths {
  const input = (path: string) => {
    const parts = pathFromRoot(root, path)?.split('/');
    if (!parts)
      throw new UsageError({
        reason: 'OutsideRepository',
        message: `${path} is outside the repository at ${root}, so no commit describes it`,
        remedy: 'Move it into the repository, or name a path inside it.',
      });
    const leading = parts.map((_, index) => parts.slice(0, index + 1).join('/'));
    return leading.find((folder) => existsSync(join(root, folder, '.git'))) ?? parts.join('/');
  };
  return {
    include: include.map(input),
    exclude: exclude.flatMap((path) => excludedFrom(root)(path) ?? []),
    // A config file may well be kept outside.
    always: always.filter((path) => pathFromRoot(root, path) !== undefined).map(input),
  };
}

/** Git's pathspecs for paths from the root. Empty where nothing is included. */
export function pathspecs({ include, exclude, always }: Paths): string[] {
  const inputs = [...include, ...always];
  if (inputs.length === 0) return [];
  const excluded = exclude.flatMap((path) => {
    if (always.includes(path) && isYaml(path)) return [];
    const folder = path && `${path}/`;
    const inside = inputs.filter((input) => input === path || input.startsWith(folder));
    // Git strips the inputs' common folder from exclusions unchecked, so one from elsewhere could hide an input.
    if (inside.length === 0 && !inputs.some((input) => input === '' || path.startsWith(`${input}/`))) return [];
    if (inside.length === 0 || isYaml(path)) return [`:(exclude,literal)${path}`];
    return YAML.flatMap((ending) => {
      const kept = inside.filter((input) => input.endsWith(ending));
      const stems = kept.map((file) => file.slice(folder.length, -ending.length));
      return anyBut(stems).map((stem) => `:(exclude)${escaped(folder)}${stem}${ending}`);
    });
  });
  return [...inputs.map((path) => `:(literal)${path || '.'}`), ...excluded];
}

/** Patterns that together match every text but `kept`: in a pathspec nothing can override an exclusion. */
function anyBut(kept: string[]): string[] {
  if (kept.length === 0) return ['*'];
  const starts = new Set(kept.flatMap((text) => ['', ...[...text].map((_, at, all) => all.slice(0, at + 1).join(''))]));
  return [...starts].flatMap((start) => {
    const next = kept.flatMap((text) => (text.startsWith(start) ? ([...text.slice(start.length)][0] ?? []) : []));
    const other = next.length > 0 ? `[!${next.join('').replace(/[\\\][-]/g, '\\$&')}]` : '?';
    return [`${escaped(start)}${other}*`, ...(kept.includes(start) ? [] : [escaped(start)])];
  });
}

function escaped(text: string): string {
  return text.replace(/[*?[]/g, '[$&]').replaceAll('\\', '\\\\');
}

function isYaml(path: string): boolean {
  return YAML.some((ending) => path.endsWith(ending));
}

/** Also for a path that does not exist. */
export function resolveLinks(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return dirname(path) === path ? path : join(resolveLinks(dirname(path)), basename(path));
}
