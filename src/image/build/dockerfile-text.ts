import { posix } from 'node:path';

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
