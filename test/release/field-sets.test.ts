import { describe, expect, it } from 'vitest';
import { standsAsApplied } from '../../src/release/drift.js';
import { extract, omit, pathsOf, subtract } from '../../src/release/field-sets.js';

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
    ['not with a longer atomic list', { args: ['a'] }, { args: ['a', 'b'] }, { 'f:args': {} }, false],
  ])('%s', (_name, spec, liveSpec, owned, expected) => expect(stands(spec, liveSpec, owned)).toBe(expected));
});
