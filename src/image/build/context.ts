import { existsSync, readFileSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { DockerfileBuild } from '../../config/project.js';

/** The ignore files that `program` looks for, in its order. */
export function ignoreFiles(dir: string, { dockerfile, context }: DockerfileBuild, program: string): string[] {
  const names = program === 'docker' ? ['.dockerignore'] : ['.containerignore', '.dockerignore'];
  return [...names.map((name) => resolve(dir, dockerfile + name)), ...names.map((name) => resolve(dir, context, name))];
}

/** The text of the first of `files` that there is. */
export function readFirst(files: string[]): string {
  const file = files.find((one) => existsSync(one));
  return file ? readFileSync(file, 'utf8') : '';
}

/** Tells whether a build takes a path of its context, or anything in a folder, which ends in a slash. */
export function contextFilter(sources: string[], dockerignore: string): (path: string) => boolean {
  const copied = sources.map(patternOf);
  const rules = dockerignore
    .split('\n')
    .filter((line) => !line.startsWith('#') && line.trim())
    .map((line) => {
      const text = posix.join('/', line.trim().replace(/^!\s*/, '')).replace(/^\/|\/$/g, '');
      return { keeps: line.trim().startsWith('!'), ...patternOf(text || '.') };
    });
  return (path) => {
    const parts = path.split('/').filter(Boolean);
    const takes = ({ covers, reachesInto }: Pattern) => covers(parts) || (path.endsWith('/') && reachesInto(parts));
    const last = rules.findLast((rule) => (rule.keeps ? takes(rule) : rule.covers(parts)));
    return copied.some(takes) && (last?.keeps ?? true);
  };
}

type Pattern = Record<'covers' | 'reachesInto', (parts: string[]) => boolean>;

/** By the rules of Go's `filepath.Match`, with `**`. What matches a folder covers all in it. */
function patternOf(text: string): Pattern {
  const glob = text.replace(/\*\*(?=[^/])/g, '**/*').replace(/(?<!\\)[(){}|+"]/g, '\\$&');
  const matcher = (parts: string[]) => picomatch(parts.join('/'), { dot: true, nonegate: true, windows: false });
  const own = glob.split('/');
  const whole = matcher(own);
  return {
    covers: (parts) => parts.some((_, at) => whole(parts.slice(0, at + 1).join('/'))),
    reachesInto(parts) {
      const leading = own.slice(0, Math.min(parts.length, own.indexOf('**') + 1 || Infinity));
      return matcher(leading)(parts.join('/'));
    },
  };
}
