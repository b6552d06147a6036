import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isJsonPath, valuesAt } from '../../src/system/json-path.js';

const root = { a: { 'b.c/d': 1, list: [{ type: 'x.y', n: 1 }, { type: 'z]', n: 2 }, { n: 3 }] } };

test.each([
  ['a.list[0].n', [1]],
  ['a.list.1.n', [2]],
  ['{.a.list[-1].n}', [3]],
  ['$.a.list[*].n', [1, 2, 3]],
  ['.a.b\\.c/d', [1]],
  ["a['b.c/d']", [1]],
  ['a.list[?(@.type=="x.y")].n', [1]],
  ["a.list[?(@.type == 'z]')].n", [2]],
  ['a.list[?(@.type!="x.y")].n', [2]],
  ['a.list[?(@.n==3)].n', [3]],
  ['a.list[9].n', []],
  ['a.constructor', []],
])('%s finds %j', (path, found) => {
  expect(isJsonPath(path)).toBe(true);
  expect(valuesAt(root, path)).toEqual(found);
});

test.each(['', 'a..n', 'a.', 'a[0', 'a[0:2]', 'a[b]', '{.a}{.b}', 'a[?(@.n>1)]'])('"%s" is refused', (path) => {
  expect(isJsonPath(path)).toBe(false);
});

test('any keys are found once they are escaped, and no text throws', () => {
  const keys = fc.array(fc.string({ minLength: 1 }), { minLength: 1, maxLength: 4 });
  const property = fc.property(keys, (path) => {
    const nested = path.reduceRight<unknown>((value, key) => ({ [key]: value }), 7);
    expect(valuesAt(nested, `{${path.map((key) => `.${key.replace(/\W/g, '\\$&')}`).join('')}}`)).toEqual([7]);
    expect(valuesAt(nested, path.join(''))).toBeInstanceOf(Array);
  });
  fc.assert(property, { seed: 1 });
});
