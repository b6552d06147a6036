import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { standsAsApplied } from '../../src/kubernetes/apply/drift.js';
import { absentFrom, extract, omit, pathsOf, subtract } from '../../src/kubernetes/apply/field-sets.js';
import { applyLocally } from '../../src/kubernetes/apply/local-apply.js';
import { restoreOf } from '../../src/kubernetes/apply/ownership.js';

const API = 'k:{"name":"api"}';
const live = {
  replicas: 3,
  containers: [
    { name: 'api', image: 'a:1', tty: true },
    { name: 'proxy', image: 'p:1' },
  ],
};
const image = { 'f:containers': { [API]: { 'f:image': {} } } };

describe('field sets', () => {
  it('extracts fields with the keys of their list items', () => {
    expect(extract(live, image)).toEqual({ containers: [{ name: 'api', image: 'a:1' }] });
  });

  it('omits a field, or an item that the set holds whole', () => {
    expect(omit(live, image).containers[0]).toEqual({ name: 'api', tty: true });
    expect(omit(live, { 'f:containers': { [API]: { '.': {}, 'f:image': {} } } }).containers).toEqual([
      live.containers[1],
    ]);
  });

  it('subtracts, and names what is left', () => {
    expect(pathsOf(subtract({ ...image, 'f:replicas': {} }, { 'f:replicas': {} }))).toEqual(['containers[api].image']);
  });
});

describe('an object stands as applied', () => {
  const stands = (spec, liveSpec, owned) => {
    const managedFields = [{ manager: 'ship', operation: 'Apply', fieldsV1: { 'f:metadata': {}, 'f:spec': owned } }];
    return standsAsApplied({ metadata: {}, spec }, { metadata: { managedFields }, spec: liveSpec });
  };
  const port = { 'f:ports': { 'k:{"port":80,"protocol":"TCP"}': { '.': {}, 'f:port': {} } } };

  const [A, B] = [{ name: 'A' }, { name: 'B' }];
  const env = { 'f:env': { 'k:{"name":"A"}': { 'f:name': {} }, 'k:{"name":"B"}': { 'f:name': {} } } };

  it.each([
    ['beside defaults', { a: 1 }, { a: 1, b: 2 }, { 'f:a': {} }, true],
    ['with a quantity spelled otherwise', { cpu: 0.7 }, { cpu: '700m' }, { 'f:cpu': {} }, true],
    ['with a defaulted list key', { ports: [{ port: 80 }] }, { ports: [{ port: 80, protocol: 'TCP' }] }, port, true],
    ['with a false that the server left out', { a: false }, {}, { 'f:a': {} }, true],
    ['not with another value', { a: 1 }, { a: 2 }, { 'f:a': {} }, false],
    ['not with a field removed', { a: 1, b: 0 }, { a: 1 }, { 'f:a': {} }, false],
    [
      'not with an atomic map that someone added to',
      { a: 1, selector: { x: 1 } },
      { a: 1, selector: { x: 1, y: 2 } },
      { 'f:a': {} },
      false,
    ],
    [
      'not with an empty selector that someone filled',
      { a: 1, selector: {} },
      { a: 1, selector: { y: 2 } },
      { 'f:a': {} },
      false,
    ],
    ['not with an empty map removed', { a: 1, emptyDir: {} }, { a: 1 }, { 'f:a': {} }, false],
    ['beside another’s item', { env: [A, B] }, { env: [A, { name: 'X' }, B] }, env, true],
    ['not with its items reordered', { env: [A, B] }, { env: [B, A] }, env, false],
    ['not with a longer atomic list', { args: ['a'] }, { args: ['a', 'b'] }, { 'f:args': {} }, false],
  ])('%s', (_name, spec, liveSpec, owned, expected) => expect(stands(spec, liveSpec, owned)).toBe(expected));
});

it('a local apply turns any manifest into any other, and ship’s fields are what restores the first', () => {
  const word = fc.constantFrom('a', 'b', 'c', '<&>');
  const item = fc.record({ name: word, value: word, tty: fc.constant(true) }, { requiredKeys: ['name'] });
  const spec = fc.record(
    {
      id: word,
      env: fc.uniqueArray(item, { selector: ({ name }) => name, minLength: 1 }),
      args: fc.array(word, { minLength: 1 }),
      labels: fc.dictionary(word, word, { minKeys: 1 }),
    },
    { requiredKeys: ['id'] },
  );
  // As the server writes them, which escapes HTML.
  const step = ({ name }) => `k:${JSON.stringify({ name }).replace('<&>', '\\u003c\\u0026\\u003e')}`;
  const fieldsOf = (value) =>
    Object.fromEntries(
      Object.entries(value).map(([key, part]) => {
        if (key === 'env')
          return ['f:env', Object.fromEntries(part.map((one) => [step(one), { '.': {}, ...fieldsOf(one) }]))];
        return [`f:${key}`, key === 'labels' ? fieldsOf(part) : {}];
      }),
    );
  const check = (before, after) => {
    const own = { 'f:spec': fieldsOf(before) };
    const metadata = { name: 'x', managedFields: [{ manager: 'ship', operation: 'Apply', fieldsV1: own }] };
    const stored = { metadata, spec: { ...before, defaulted: 1 } };
    const wanted = { metadata: { name: 'x' }, spec: after };
    expect(applyLocally(stored, wanted, absentFrom(wanted, own), {}).spec).toEqual({ ...after, defaulted: 1 });
    expect(restoreOf(stored, own, {}).spec).toEqual(before);
  };
  fc.assert(fc.property(spec, spec, check), { seed: 4, numRuns: 300 });
});
