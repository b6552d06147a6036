import { posix } from 'node:path';
import type { Tree } from './tree.js';

/** The `.gitignore` files in and above the project, as lines of a `.dockerignore`. `forced` files stay in. */
export function dockerPatterns(tree: Tree, { folder = '', forced = [] as string[] } = {}): string[] {
  const parts = folder.split('/').filter(Boolean);
  const above = parts.flatMap((_part, depth) => {
    const prefix = `${parts.slice(depth).join('/')}/`;
    return patternsIn(tree.read(`${'../'.repeat(parts.length - depth)}.gitignore`)).flatMap(({ not, glob }) => {
      if (glob.startsWith('**/')) return not + glob;
      return glob.startsWith(prefix) ? not + glob.slice(prefix.length) : [];
    });
  });
  const own = tree
    .named(/^\.gitignore$/)
    .flatMap((file) => patternsIn(tree.read(file)).map(({ not, glob }) => not + posix.join(posix.dirname(file), glob)));
  return [...above, ...own, ...forced.map((file) => `!${file.replace(/[*?[\\]/g, '\\$&')}`)];
}

/** To Git, a pattern without a slash holds at any depth. To Docker it holds at the top. */
function patternsIn(text: string): { not: string; glob: string }[] {
  return text.split('\n').flatMap((line) => {
    const [, not = '', pattern = ''] = /^(?!#)(!?)(.*?)\/*$/.exec(line.trimEnd()) ?? [];
    const glob = pattern.includes('/') ? pattern.replace(/^\//, '') : `**/${pattern}`;
    return pattern ? { not, glob: glob.replaceAll('[!', '[^') } : [];
  });
}
