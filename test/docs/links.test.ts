import { existsSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { codeSpansOf, inlinesOf, pages, root, rowsOf, tokensOf } from './pages.js';

function anchorsOf(page) {
  const headings = tokensOf(page).filter((_token, index, all) => all[index - 1]?.type === 'heading_open');
  return headings.map(({ content }) =>
    content
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function linksOf(page) {
  return inlinesOf(page)
    .flatMap((token) => token.attrGet('href') ?? token.attrGet('src') ?? [])
    .map(String)
    .filter((link) => !/^https?:/.test(link))
    .map((link) => {
      const [path, anchor] = link.split('#');
      return { file: path ? posix.join(posix.dirname(page), path) : page, anchor };
    });
}

test.each(pages)('the links, anchors and source paths of %s lead somewhere', (page) => {
  const paths = codeSpansOf(page).filter((code) =>
    /^(src|test|sandbox|scripts|bench|templates)\/[\w./-]+\.\w+$/.test(code),
  );
  const broken = [...linksOf(page), ...paths.map((file) => ({ file, anchor: undefined }))].filter(
    ({ file, anchor }) => !existsSync(join(root, file)) || (anchor && !anchorsOf(file).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test('the index links to every page', () => {
  const others = pages.filter((page) => !page.endsWith('README.md'));
  expect(linksOf('docs/README.md').map(({ file }) => file)).toEqual(expect.arrayContaining(others));
});

test('each page that a message or a template names exists', async () => {
  const folders = ['src', 'templates', 'pipelines', 'sandbox', 'bench', 'test', 'action.yml', ':!test/image'];
  const { stdout } = await execa('git', ['grep', '-hoE', 'docs/[a-zA-Z/-]+[.]md(#[a-z-]+)?', '--', ...folders], {
    cwd: root,
  });
  const broken = stdout.split('\n').filter((named) => {
    const [file, anchor] = named.split('#');
    return !pages.includes(file) || (anchor && !anchorsOf(file).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test('the architecture has every folder of the source, and no other', () => {
  const folders = readdirSync(join(root, 'src')).filter((name) => !name.includes('.'));
  const listed = rowsOf('docs/architecture.md', 'Architecture').flatMap(({ first }) => first);
  expect(listed.sort()).toEqual(folders.sort());
});
