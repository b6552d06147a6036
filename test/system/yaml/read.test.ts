import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { UsageError } from '../../../src/system/errors.js';
import { decode } from '../../../src/system/text.js';
import { readDocuments } from '../../../src/system/yaml/read.js';
import { writeYaml } from '../../../src/system/yaml/write.js';
import { withProgram } from '../../support/sandbox.js';
import { kubectlReads } from './kubectl.js';

const values = (text) => readDocuments(text, 'a.yaml').map(({ value }) => value);
const head = 'apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n';

function failure(run) {
  try {
    run();
  } catch (error) {
    expect(error).toBeInstanceOf(UsageError);
    return error.failure;
  }
  throw new Error('nothing was refused');
}

const meanings = [
  ['0644', 420],
  ['089', 89],
  ['0o17', 15],
  ['0X1f', 31],
  ['1_000', 1000],
  ['1e3', 1000],
  ['12e4567', '12e4567'],
  ['1.10', 1.1],
  ['yes', true],
  ['Off', false],
  ['n', false],
  ['oN', 'oN'],
  ['~', null],
  ['', null],
  ['2024-01-02', '2024-01-02'],
  ['1:30', '1:30'],
  ['"0644"', '0644'],
  ['<<', '<<'],
  ['=', '='],
  ['!!str 12', '12'],
  ['!!int "3"', 3],
  ['!!binary aGk=', 'hi'],
  ['!custom 12', '12'],
  ['!custom {a: 1}', { a: 1 }],
  ['{on: 1, 0x10: 2, 1.0: 3}', { true: 1, 16: 2, 1: 3 }],
  ['{a: 1, a: 2}', { a: 2 }],
  ['{a: 0, <<: [{a: 1, b: 1}, {a: 2, c: 2}], b: 3}', { a: 1, b: 3, c: 2 }],
  ['{<<: {a: 1}, <<: {b: 2}, "<<": 3}', { a: 1, b: 2, '<<': 3 }],
  ['"not\nindented"', 'not indented'],
  ['[\n"a",\n]', ['a']],
  ['|\r\n  a\r\n  b', 'a\nb\n'],
  ['\n- a:\n  - # none\n\n- b', [{ a: [null] }, 'b']],
  ['|\n  - a:\n    -\n  - b', '- a:\n  -\n- b\n'],
  ['>-\n  a\n  b\n', 'a b'],
];

test.each(meanings)('%j means %j', (text, value) => {
  expect(values(`v: ${text}`)).toEqual([{ v: value }]);
});

withProgram('kubectl')('beside kubectl', () => {
  test('the table above, and generated numbers, read the same', async () => {
    const unit = fc.constantFrom(...'0 0 1 7 8 9 _ . - + e E x b o f'.split(' '));
    const numbers = fc.sample(fc.string({ unit, minLength: 1, maxLength: 6 }), { seed: 1, numRuns: 20_000 });
    const lines = numbers.filter((text) => text !== '-').map((text) => `- ${text}\n`);
    const text = [...meanings.map(([v]) => `${head}v: ${v}`), `${head}v:\n${lines.join('')}`].join('\n---\n');
    expect(JSON.parse(JSON.stringify(values(text)))).toEqual(JSON.parse(JSON.stringify(await kubectlReads(text))));
  });

  test('what is written reads back the same, here and there', async () => {
    const odd = [
      '---',
      '\n',
      ' ',
      '\t',
      '\r',
      '#',
      ': ',
      '0',
      '1',
      '_',
      '.',
      'e',
      'y',
      'no',
      '<<',
      '"',
      '\u0085',
      '\u2028',
      '😀',
    ];
    const text = fc.oneof(fc.string({ unit: fc.constantFrom(...odd), maxLength: 5 }), fc.string({ unit: 'binary' }));
    const item = fc.oneof(
      text,
      fc.dictionary(text, text, { noNullPrototype: true, maxKeys: 3 }),
      fc.integer(),
      fc.constantFrom(0.5, 1e-7, 1e21, null),
    );
    const object = { ...values(head)[0], v: fc.sample(item, { seed: 2, numRuns: 3000 }) };
    const yaml = writeYaml(object);
    expect(values(yaml)).toEqual([object]);
    expect(await kubectlReads(yaml)).toEqual([object]);
  });
});

describe('documents', () => {
  test.each([
    ['empty documents', '---\n# only a comment\n---\na: 1\n---\n\n---\nb: 2\n---'],
    ['CRLF and a BOM', '\uFEFF---\r\na: 1\r\n--- # next\r\nb: 2\r\n'],
    ['files joined with their BOMs', '\uFEFFa: 1\n---\n\uFEFFb: 2\n\uFEFF---\n'],
    ['directives and end marks', '%YAML 1.1\n---\na: 1\n...\n---\nb: 2\n...\n'],
    ['an indented document', '  a: 1\n---\n    b: 2'],
    ['a stream of JSON', '{"a":1}\n{\n\t"b": 2\n}\n'],
  ])('%s', (_name, text) => {
    expect(values(text)).toEqual([{ a: 1 }, { b: 2 }]);
  });

  test('any JSON reads as JSON', () => {
    const json = fc.array(fc.jsonValue({ stringUnit: 'binary', maxDepth: 3 }), { minLength: 1, maxLength: 3 });
    const property = fc.property(json, fc.constantFrom(0, 2, '\t'), (items, indent) => {
      const texts = items.map((v) => JSON.stringify({ v }, null, indent));
      expect(values(texts.join('\n'))).toEqual(texts.map((text) => JSON.parse(text)));
    });
    fc.assert(property, { seed: 3, numRuns: 300 });
  });

  test('lines point at the first key', () => {
    const [, second] = readDocuments('a: 1\n---\n# note\n\nitems:\n- a: 1\n-\n  # note\n  b: 2\n- {c: 3}\n', 'a.yaml');
    expect([[], ['items', 0], ['items', 1], ['items', 2]].map(second.lineOf)).toEqual([5, 6, 9, 10]);
  });

  test('hundreds of aliases are fine, and share nothing', () => {
    const [{ a, b }] = values(`a: &a {k: v}\nb: [${'*a, '.repeat(500)}]`);
    expect(b).toEqual(Array(500).fill({ k: 'v' }));
    expect(b[0]).not.toBe(a);
  });

  test('__proto__ is a key like any other', () => {
    const [{ b }] = values('a: &a {__proto__: {x: 1}}\nb: {<<: *a}');
    expect([Object.keys(b), b.x]).toEqual([['__proto__'], undefined]);
  });
});

describe('refusals', () => {
  test.each([
    'password: *hunter2',
    'password: !!int hunter2',
    'password: !hunter2!x y',
    'password: !hunter2^ y',
    'password: "hunter2',
    'password: hunter2: x',
    '\tpassword: hunter2',
    'password: .inf',
  ])('%j is refused with its line, and not quoted', (line) => {
    const refused = failure(() => values(`a: 1\n---\nb: "1"\n${line}\n`));
    expect(refused).toMatchObject({ reason: 'InvalidYaml', file: 'a.yaml', line: 4 });
    expect(JSON.stringify(refused)).not.toContain('hunter2');
  });

  test.each([
    ['```yaml\na: 1\n```', 'Markdown'],
    ['a:\u00a01\nb: 2', 'no-break'],
    ['// note\n{\n"a": 1}', 'comments'],
    ['a: 1\n<<<<<<< HEAD\nb: 2', 'merge conflict'],
    ['{{- if .Values.a }}\na: 1', 'template'],
  ])('the remedy for %j names the cause', (text, cause) => {
    expect(failure(() => values(text)).remedy).toContain(cause);
  });

  const nested = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`;
  const bomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join('\n');
  test.each([
    ['nesting of 201', nested(201), 'TooDeep'],
    ['nesting of 100,000', nested(100_000), 'TooDeep'],
    ['an alias in its own anchor', 'a: &a [*a]', 'TooDeep'],
    ['an alias bomb', `a0: &a0 []\n${bomb}`, 'TooLarge'],
    ['a long text aliased often', `a: &a ${'x'.repeat(100_000)}\nb: [${'*a,'.repeat(1000)}]`, 'TooLarge'],
    ['more than 32 MiB', '#'.repeat(32 * 1024 * 1024 + 1), 'TooLarge'],
    ['merging a scalar', '<<: 1', 'InvalidYaml'],
    ['a document after ... without ---', 'a: 1\n...\nb: 2', 'InvalidYaml'],
  ])('%s', (_name, text, reason) => {
    expect(failure(() => values(text)).reason).toBe(reason);
  });

  test('nesting of 200 is read', () => {
    expect(JSON.stringify(values(nested(200))[0])).toBe(nested(200));
  });
});

describe('encodings', () => {
  const text = 'a: é😀\r\n';
  test.each([
    ['UTF-8 with a BOM', Buffer.from(`\uFEFF${text}`)],
    ['UTF-16LE', Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
  ])('%s is read', (_name, bytes) => {
    expect(values(decode(bytes, 'a.yaml'))).toEqual([{ a: 'é😀' }]);
  });

  test('Latin-1 is refused rather than guessed', () => {
    const bytes = Buffer.from('a: 1\nb: é\n', 'latin1');
    expect(failure(() => decode(bytes, 'a.yaml'))).toMatchObject({ reason: 'InvalidEncoding', line: 2 });
  });
});
