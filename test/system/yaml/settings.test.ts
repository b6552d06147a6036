import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { appendItem, editValues } from '../../../src/manifests/yaml/edit.js';
import { withValue } from '../../../src/system/data.js';
import { readDocuments } from '../../../src/system/yaml/read.js';
import { exhaustive } from '../../support/sandbox.js';

const RUNS = { seed: 4, numRuns: exhaustive ? 5000 : 300 };

/** One way in which a person or a program may have written a file. */
const layout = fc
  .record({
    style: fc.constantFrom('block', 'block', 'flow', 'json'),
    indent: fc.integer({ min: 2, max: 5 }),
    indentSeq: fc.boolean(),
    margin: fc.constantFrom('', '  '),
    comments: fc.boolean(),
    head: fc.constantFrom('', '\uFEFF', '---\n', '# note\n\n'),
    tail: fc.constantFrom('', '\n', '\n\n# end', '\n---\n', '\n...\n'),
    eol: fc.constantFrom('\n', '\r\n'),
  })
  .map(({ style, indent, indentSeq, margin, comments, head, tail, eol }) => (value) => {
    const body =
      style === 'json'
        ? JSON.stringify(value, null, indent)
        : stringify(value, { indent, indentSeq, collectionStyle: style === 'flow' ? 'flow' : 'any', nullStr: '' });
    const lines = body
      .trimEnd()
      .split('\n')
      .map((line) => margin + line + (comments && style !== 'json' ? ' # note' : ''));
    return (head + lines.join('\n') + tail).replaceAll('\n', eol);
  });

const valueIn = (text) => readDocuments(text, 'a.yaml')[0]?.value;

/** Whether `after` is `before` with text put in at one place, and with the same line ends. */
function onlyAdds(before, after) {
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  return after.endsWith(before.slice(same)) && !(before.includes('\r') && /(?<!\r)\n/.test(after));
}

test('an entry joins the images of a kustomization, and every other byte stays', () => {
  const images = fc.constantFrom(undefined, null, [], [{ name: 'a', newTag: '1' }], [{ name: 'a' }, { name: 'b' }]);
  const item = fc.constantFrom({ name: 'localhost:5000/api', newTag: '12e4567' }, 'file.yaml');
  fc.assert(
    fc.property(layout, images, item, fc.boolean(), (written, images, item, last) => {
      const value = last ? { resources: ['../base'], images } : { images, resources: ['../base'] };
      const before = written(value);
      const after = appendItem(before, 'images', item, 'a.yaml');
      expect(valueIn(after)).toEqual({ ...value, images: [...(images ?? []), item] });
      expect(onlyAdds(before.replace('null', ''), after)).toBe(true);
    }),
    RUNS,
  );
});

test('a tag joins any values, and every other byte stays', () => {
  const values = fc.constantFrom(
    {},
    { a: [1] },
    { api: {} },
    { api: null, z: 1 },
    { api: { a: 1 } },
    { api: { image: { repository: 'a' }, z: [{ a: 1 }] } },
  );
  fc.assert(
    fc.property(layout, values, (written, value) => {
      const before = written(value);
      const path = ['api', 'image', 'tag'];
      const after = editValues(before, [{ path, value: '0123' }], 'a.yaml');
      expect(valueIn(after)).toEqual(withValue(value, path, '0123'));
      expect(onlyAdds(before.replace('null', ''), after)).toBe(true);
    }),
    RUNS,
  );
});

test.each([
  ['', 'a: "1"\n'],
  ['\uFEFF# none yet\r\n', '\uFEFF# none yet\r\na: "1"\r\n'],
  ['---\n# none yet', '---\n# none yet\na: "1"\n'],
  ['null\n', '{"a": "1"}\n'],
  ['---\n...\n', '---\n...\n---\na: "1"\n'],
  ['a: 0\n---\nb: 0\n', 'a: "1"\n---\nb: 0\n'],
])('values are added to %j', (before, after) => {
  expect(editValues(before, [{ path: ['a'], value: '1' }], 'a.yaml')).toBe(after);
});
