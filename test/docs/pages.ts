import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import MarkdownIt from 'markdown-it';

export const root = fileURLToPath(new URL('../..', import.meta.url));

export const read = (path: string) => readFileSync(join(root, path), 'utf8');

const docs = readdirSync(join(root, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'));

export const pages = ['README.md', ...docs.map((name) => `docs/${name}`)];

const markdown = new MarkdownIt();

export const tokensOf = (page: string) => markdown.parse(read(page), {});

export const inlinesOf = (page: string) => tokensOf(page).flatMap(({ children }) => children ?? []);

export const codeSpansOf = (page: string) =>
  inlinesOf(page).flatMap(({ type, content }) => (type === 'code_inline' ? [content] : []));

export function blocksOf(language: string, within = pages) {
  return within.flatMap((page) =>
    tokensOf(page)
      .filter(({ type, info }) => type === 'fence' && info === language)
      .map(({ content, map }) => ({ at: `${page}:${(map?.[0] ?? 0) + 1}`, text: content })),
  );
}

/** The table rows under a heading, each as the words in code of its first cell and of the whole row. */
export function rowsOf(page: string, heading: string) {
  const section = read(page)
    .split(/^#+ /m)
    .find((part) => part.startsWith(`${heading}\n`));
  const words = (text = '') => [...text.matchAll(/`([^`]+)`/g)].flatMap(([, code = '']) => code.split(' '));
  return (section?.match(/^\| `.*/gm) ?? []).map((row) => ({ first: words(row.split(' | ')[0]), all: words(row) }));
}
