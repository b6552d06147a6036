import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { editText } from '../../src/manifests/yaml/edit.js';
import { withValue } from '../../src/system/data.js';
import { readDocuments } from '../../src/system/yaml/read.js';

function edit(text, settings, followAliases = false) {
  const document = readDocuments(text, 'a.yaml').at(-1);
  const edits = Object.entries(settings).map(([path, value]) => ({
    document,
    path: path.split('.').map((step) => (/^\d+$/.test(step) ? Number(step) : step)),
    value,
    followAliases,
  }));
  return editText(text, edits, 'a.yaml').text;
}

test.each([
  ['plain', 'a:   old  # note\nmode: 0644\n', 'a', 'a:   r/x:1  # note\nmode: 0644\n'],
  ['single quotes', "a: 'old'", 'a', "a: 'r/x:1'"],
  ['an anchor and a tag', 'a: &x !!str "old"\n', 'a', 'a: &x !!str "r/x:1"\n'],
  ['a folded scalar', 'a: >- # note\n  r/old\nb: 1\n', 'a', 'a: >- # note\n  r/x:1\nb: 1\n'],
  ['a literal scalar', 'a: | # note\n  r/old\n\nb: 1\n', 'a', 'a: "r/x:1" # note\n\nb: 1\n'],
  ['an empty value', 'a: # note\nb: 1\n', 'a', 'a: "r/x:1" # note\nb: 1\n'],
  ['flow style', 'a: [{b: old,c: 1}]', 'a.0.b', 'a: [{b: r/x:1,c: 1}]'],
  ['the later of two equal keys', 'a: one\na: two\n', 'a', 'a: one\na: r/x:1\n'],
  [
    'a BOM and CRLF',
    '\uFEFFa: 1\r\n---\r\na:\r\n  b: 1\r\n',
    'a.c',
    '\uFEFFa: 1\r\n---\r\na:\r\n  b: 1\r\n  c: "r/x:1"\r\n',
  ],
  ['lone carriage returns', 'a:\r  b: 1\r', 'a.c', 'a:\r  b: 1\r  c: "r/x:1"\r'],
  ['JSON that had a null', '{"a": null}', 'a', '{"a": "r/x:1"}'],
  ['no final newline', 'a:\n    b: 1', 'c.d', 'a:\n    b: 1\nc:\n    d: "r/x:1"'],
  ['comments after a map', 'a:\n  b: 1 # b\n\n# c\nc: 1\n', 'a.d', 'a:\n  b: 1 # b\n  d: "r/x:1"\n\n# c\nc: 1\n'],
  ['kept blank lines', 'a: |+\n  t\n\n', 'b', 'a: |+\n  t\n\nb: "r/x:1"\n'],
  ['a list item', '- a: 1\n- a: 2\n', '0.b', '- a: 1\n  b: "r/x:1"\n- a: 2\n'],
  ['an empty parent', 'a: # note\nb: 1\n', 'a.on', 'a: # note\n  "on": "r/x:1"\nb: 1\n'],
  ['an empty last value', 'a:\n  b:\n  # note\nc: 1\n', 'a.d', 'a:\n  b:\n  d: "r/x:1"\n  # note\nc: 1\n'],
  ['a null parent', 'a: null\n', 'a.b', 'a: {"b": "r/x:1"}\n'],
  ['an empty map', 'a: {}\n', 'a.b', 'a: {"b": "r/x:1"}\n'],
  ['a trailing comma', 'a: { b: 1, }', 'a.c', 'a: { b: 1, "c": "r/x:1", }'],
  ['JSON', '{\n\t"a": 1\n}', 'b.c', '{\n\t"a": 1,\n\t"b": {\n\t\t"c": "r/x:1"\n\t}\n}'],
  ['an aliased map', 'a: &m {k: v}\nb: *m\n', 'b.c', 'a: &m {k: v}\nb: {<<: *m, "c": "r/x:1"}\n'],
  ['a merged key', 'a: &m {k: v}\nb:\n  <<: *m\n', 'b.k', 'a: &m {k: v}\nb:\n  <<: *m\n  k: "r/x:1"\n'],
  ['an aliased scalar', 'a: &s old\nb: *s\n', 'b', 'a: &s old\nb: "r/x:1"\n'],
])('setting a value keeps %s', (_name, before, path, after) => {
  expect(edit(before, { [path]: 'r/x:1' })).toBe(after);
});

test.each(['12e4567', '1234567', 'abcdef0', 'no'])('the tag %s is quoted', (tag) => {
  expect(edit('tag: old\n', { tag })).toBe(`tag: "${tag}"\n`);
});

test('two keys share one new parent', () => {
  expect(edit('a: 1\n', { 'b.c': 'x', 'b.d': 'y' })).toBe('a: 1\nb:\n  c: "x"\n  d: "y"\n');
});

test('following aliases edits the anchor alone', () => {
  const text = 'env: &i r/old\nbase: &b {image: *i}\none: {<<: *b}\ntwo: *b\n';
  expect(edit(text, { 'one.image': 'r/new', 'two.image': 'r/new' }, true)).toBe(text.replace('r/old', 'r/new'));
});

test.each([
  ['reach an alias elsewhere', 'a: &m {k: v}\nb: *m\n', 'a.c'],
  ['overwrite a value on the way', 'a: text\n', 'a.b'],
  ['overwrite a map', 'a: {b: 1}\n', 'a'],
  ['invent a list item', 'a: [1]\n', 'a.3'],
])('an edit that would %s is refused', (_name, text, path) => {
  expect(() => edit(text, { [path]: 'x' })).toThrow(/cannot be set without changing something else/);
});

const key = fc.constantFrom('a', 'b', 'c', 'd/e');
const leaf = fc.constantFrom('word', 'two words', 'r/i:1', 'l1\nl2\n', 'l1\n\n', '', 7, null, '#x');
const { map } = fc.letrec((tie) => ({
  map: fc.dictionary(key, tie('node'), { maxKeys: 3, noNullPrototype: true }),
  node: fc.oneof({ maxDepth: 3 }, leaf, tie('map'), fc.array(tie('node'), { maxLength: 2 })),
}));
const layout = fc.record({
  style: fc.constantFrom('block', 'block', 'flow', 'json', 'minified'),
  indent: fc.integer({ min: 2, max: 5 }),
  indentSeq: fc.boolean(),
  nullStr: fc.constantFrom('', 'null', '~'),
  defaultStringType: fc.constantFrom('PLAIN', 'QUOTE_SINGLE', 'QUOTE_DOUBLE'),
  comments: fc.boolean(),
  crlf: fc.boolean(),
  bom: fc.boolean(),
  trimmed: fc.boolean(),
});

function print(value, { style, comments, crlf, bom, trimmed, ...options }) {
  let text = `${JSON.stringify(value, null, style === 'json' ? options.indent : 0)}\n`;
  if (style === 'flow')
    text = stringify(value, { ...options, nullStr: 'null', collectionStyle: 'flow', lineWidth: 30 });
  if (style === 'block') text = stringify(value, { ...options, defaultKeyType: 'PLAIN' });
  if (style === 'block' && comments) text = text.replace(/(:|word|7)$/gm, '$1 # note\n# more');
  text = `first: 0644\n---\n${trimmed ? text.trimEnd() : text}`;
  return (bom ? '\uFEFF' : '') + (crlf ? text.replaceAll('\n', '\r\n') : text);
}

/** Every scalar's path, and new keys under every map and null. */
function targets(value, path = []) {
  const fresh = [
    [...path, 'new'],
    [...path, 'new', 'deep'],
  ];
  if (typeof value !== 'object') return [path];
  if (value === null) return [path, ...fresh];
  const inner = Object.entries(value).flatMap(([step, item]) =>
    targets(item, [...path, Array.isArray(value) ? Number(step) : step]),
  );
  return Array.isArray(value) ? inner : [...inner, ...fresh];
}

test('in any layout an edit gives the wanted value, and a new key only inserts text', () => {
  const value = fc.oneof(fc.constant('r/x:1@sha256:ab'), fc.string({ unit: 'binary' }), fc.string());
  const property = fc.property(map, layout, fc.nat(), value, (root, options, pick, value) => {
    const text = print(root, options);
    const document = readDocuments(text, 'a.yaml')[1];
    if (!options.trimmed) expect(document.value).toEqual(root);
    const paths = targets(document.value);
    const path = paths[pick % paths.length];
    const after = editText(text, [{ document, path, value }], 'a.yaml').text;

    const read = readDocuments(after, 'a.yaml').map((each) => each.value);
    expect(read).toEqual([{ first: 420 }, withValue(document.value, path, value)]);
    expect(after.match(/# (note|more)/g)).toEqual(text.match(/# (note|more)/g));
    expect(after).not.toMatch(options.crlf ? /(?<!\r)\n/ : /\r/);
    let start = 0;
    while (start < text.length && text[start] === after[start]) start++;
    let end = text.length;
    while (end > start && text[end - 1] === after[after.length - (text.length - end) - 1]) end--;
    const removed = text.slice(start, end);
    if (path.includes('new')) expect(removed).toMatch(/^(|null|~)$/);
    else expect(removed).not.toMatch(/[,{}[\]]|: /);
    if (options.style === 'json') expect(JSON.parse(after.slice(document.start))).toEqual(read[1]);
  });
  fc.assert(property, { seed: 4, numRuns: 1500 });
});
