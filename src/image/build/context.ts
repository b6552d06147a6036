import { existsSync, readFileSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { DockerfileBuild } from '../../config/project.js';

/** Without comments, and with one instruction a line. */
function instructionsOf(dockerfile: string): string {
  const continued = /^#[ \t]*escape[ \t]*=[ \t]*`/im.test(dockerfile) ? /`[ \t]*\r?\n/g : /\\[ \t]*\r?\n/g;
  return dockerfile
    .replace(/^\uFEFF/, '')
    .replace(/(?<=^|\n)[ \t]*(#.*)?\r?\n/g, '')
    .replace(continued, '');
}

/** The patterns that `COPY`, `ADD` and bind mounts take from the context. A variable may stand for anything. */
export function contextSources(dockerfile: string): string[] {
  const instructions = instructionsOf(dockerfile).matchAll(
    /^[ \t]*(?:ONBUILD[ \t]+)?(COPY|ADD|RUN)[ \t]+((?:--\S+[ \t]+)*)(.*)/gim,
  );
  const sources = [...instructions].flatMap(([, verb = '', flags = '', rest = '']) => {
    if (verb.toUpperCase() === 'RUN')
      return [...flags.replace(/["']/g, '').matchAll(/--mount=(\S+)/g)].flatMap(([, mount = '']) => {
        const { type = 'bind', from, source, src } = Object.fromEntries(mount.split(',').map((one) => one.split('=')));
        return type === 'bind' && !from ? [source ?? src ?? '.'] : [];
      });
    if (flags.includes('--from=')) return [];
    const words = rest.matchAll(/^\[\s*"/.test(rest) ? /"([^"]*)"/g : /(\S+)/g);
    return [...words].slice(0, -1).map(([, word = '']) => word.replace(/["']/g, ''));
  });
  return sources
    .filter((source) => !/^(<<|\w+:\/\/|git@)/.test(source))
    .map((source) => posix.join('/', source.replace(/[^/]*\$.*/, '')).replace(/^\/|\/$/g, '') || '**');
}

/** What `FROM` and `from=` name, other than the file's own stages. A variable that is not known stays as it is. */
export function pulledImages(dockerfile: string, args: Record<string, string>): string[] {
  const text = instructionsOf(dockerfile);
  const defaults = [...text.matchAll(/^[ \t]*ARG[ \t]+(\w+)=["']?([^\s"']*)/gim)].reverse();
  const values = new Map([...defaults.map(([, name, value]) => [name, value] as const), ...Object.entries(args)]);
  const froms = [...text.matchAll(/^[ \t]*FROM[ \t]+(?:--\S+[ \t]+)*(\S+)(?:[ \t]+AS[ \t]+(\S+))?/gim)];
  const stages = new Set(['scratch', ...froms.flatMap(([, , stage], at) => [stage?.toLowerCase(), String(at)])]);
  return [...froms, ...text.matchAll(/(?:--|[,=])from=([^\s,]+)/g)]
    .map(([, image = '']) => image.replace(/\$\{(\w+)\}|\$(\w+)/g, (all, a, b) => values.get(a ?? b) ?? all))
    .filter((image) => !stages.has(image.toLowerCase()));
}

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
