import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import picocolors from 'picocolors';
import { describe, expect, it } from 'vitest';
import { annotations, stepOutputs } from '../../src/report/github-actions.js';
import { jsonText } from '../../src/report/json.js';
import { resultMarkdown } from '../../src/report/markdown.js';
import { resultText } from '../../src/report/text.js';
import { addSecret } from '../../src/system/redact.js';
import { exhaustive } from '../support/sandbox.js';
import { resultsWith } from './results.js';

const PIECES = [
  ...[
    '`',
    '```',
    '````',
    '~~~',
    '\n',
    '\n\n',
    '\r',
    '\u2028',
    '\u0085',
    '\u200b',
    '\0',
    '\u001b[1m',
    ' ',
    '    ',
    '\t',
    '\\',
    '|',
  ],
  ...[
    '@everyone',
    '&#64;all',
    '#12',
    '!3',
    'GH-1',
    'deadbeef',
    '$',
    '*',
    '_',
    '- ',
    '1. ',
    '> ',
    '# ',
    '---',
    '"',
    '(',
    ')',
    '.',
    ',',
    ':',
  ],
  ...[
    '/close',
    '/merge',
    '<details>',
    '</details>',
    '<!--',
    '<img src=x>',
    '[a](b)',
    'www.example.com',
    'https://example.com',
  ],
  ...['::', '::error::', '##', '##[error]', '##vso[task.complete]', '%0A', 'outcome=x', 'word', '7', '😀'],
];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 8 }).map((pieces) => pieces.join(''));
const forAnyTexts = (check) =>
  fc.assert(
    fc.property(fc.array(text, { minLength: 1, maxLength: 7 }), (texts) => resultsWith(texts).forEach(check)),
    { seed: 7, numRuns: exhaustive ? 1500 : 40 },
  );

const parser = new MarkdownIt({ html: true, linkify: true });
const OWN_HTML = /^(<details><summary>[\w :,()]+<\/summary>|<\/details>)\n?$/;
const CI_COMMAND = /^[\s\p{Cf}]*::|##\w*\[/mu;

/** By an independent parser: outside code there are only plain words, in blocks that ship made. */
function expectInert(markdown: string): void {
  const lines = markdown.split('\n');
  const tokens = parser.parse(markdown, {});
  const having = (type) => tokens.filter((token) => token.type === type);
  const html = having('html_block').map(({ content }) => content);
  expect(html.filter((content) => !OWN_HTML.test(content))).toEqual([]);
  expect(html.filter((content) => content.startsWith('</')).length * 2).toBe(html.length);
  expect(having('fence').map(({ markup, map }) => lines[(map?.[1] ?? 0) - 1] === markup)).not.toContain(false);
  expect(['blockquote_open', 'ordered_list_open', 'code_block', 'hr'].flatMap(having)).toEqual([]);
  expect(having('heading_open').filter(({ tag }) => tag !== 'h4')).toHaveLength(1);
  const inline = having('inline').filter(({ content }) => !/^(<https?:[\w/.:-]+>|_Shortened[\w .']+_)$/.test(content));
  const active = inline
    .flatMap(({ children }) => children ?? [])
    .filter(
      ({ type, content }) => type !== 'code_inline' && (type !== 'text' || /[@#!$/<~]|GH-\d|deadbeef/.test(content)),
    );
  expect(active).toEqual([]);
  expect(markdown).not.toMatch(/^\//m);
}

describe('text from manifests and logs', () => {
  it('stays text in Markdown, cut or whole', () => {
    forAnyTexts((result) => {
      for (const most of [undefined, 1200]) expectInert(resultMarkdown(result, most));
    });
  });

  it('is no command in a CI log, in any format', () => {
    const plain = picocolors.createColors(false);
    forAnyTexts((result) => {
      for (const output of [
        resultMarkdown(result),
        resultText(result, plain),
        resultText(result, plain, 12),
        jsonText(result),
      ])
        expect(output).not.toMatch(CI_COMMAND);
    });
  });

  it('adds no annotation, property or step output', () => {
    forAnyTexts((result) => {
      const lines = annotations(result, (file) => file)
        .split(/[\r\n]/)
        .slice(0, -1);
      expect(lines.length).toBeLessThanOrEqual(result.failure ? 2 : 1);
      for (const line of lines) expect(line).toMatch(/^::(error|warning) title=[^:,]+(,file=[^:,]*)?(,line=3)?::/);
      const names = stepOutputs(result)
        .replace(/<<([^\n]+)\n.*?\n\1$/gms, '')
        .trim()
        .split('\n');
      expect(names.join(' ')).toBe(
        `outcome=${result.outcome} environment release source commit pull-request image images url urls changes`,
      );
    });
  });
});

describe('a comment that is too long', () => {
  const [, , planned] = resultsWith(['shop']);
  const diff = Array.from({ length: 130 }, (_, line) => `+  line-${line}: é\`\`\``).join('\n');
  const diffs = Array.from({ length: 120 }, (_, index) => ({
    action: 'update',
    kind: 'ConfigMap',
    name: `map-${index}`,
    diff,
  }));
  const long = (changed) => ({ ...planned, preview: { ...planned?.preview, ...changed } }) as never;

  it.each([65_000, 10_000, 2000, 120])('is cut to %i bytes, with its verdict and outside any fence', (most) => {
    const markdown = resultMarkdown(long({ diffs }), most);
    expect(Buffer.byteLength(markdown)).toBeLessThanOrEqual(most);
    expect(markdown).toMatch(/^### Deploying shop to shop/);
    expectInert(markdown);
  });

  it('loses diffs before it loses names', () => {
    const markdown = resultMarkdown(long({ diffs }), 65_000);
    expect(diffs.filter(({ name }) => !markdown.includes(`\`ConfigMap/${name}\``))).toEqual([]);
    expect(markdown).toMatch(/line-0.*… and 100 more lines.*Shortened to fit/s);
  });

  it('keeps no half of a secret at the cut', () => {
    addSecret('planted-across-the-cut');
    const line = `${'x'.repeat(490)}planted-across-the-cut${'x'.repeat(9000)}`;
    expect(resultMarkdown(long({ unchecked: [line], diffs: [{ ...diffs[0], diff: line }] }), 5000)).not.toContain(
      'planted',
    );
  });
});
