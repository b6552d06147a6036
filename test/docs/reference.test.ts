import { expect, test } from 'vitest';
import { reference } from '../../scripts/reference.js';
import { keysOf, SCHEMAS } from '../../scripts/schemas.js';
import { ENVIRONMENT, IMAGE, PIPELINE, PROJECT } from '../../src/config/descriptions.js';
import { pages, read } from './pages.js';

test('the reference is what `npm run reference` writes', () => {
  const written = pages.filter((page) => page.startsWith('docs/reference/'));
  expect(Object.fromEntries(written.map((page) => [page, read(page)]))).toEqual(reference());
});

const { images, environments } = SCHEMAS['ship.json'].properties;

test.each([
  ['the project', SCHEMAS['ship.json'], PROJECT],
  ['an image', images, IMAGE],
  ['an environment', environments, ENVIRONMENT],
  ['a pipeline file', SCHEMAS['pipeline.json'], PIPELINE],
])('each key of %s has a description, and each description a key', (_what, schema, descriptions) => {
  const keys = keysOf(schema);
  expect(keys.flatMap(([path, { description }]) => (description ? [] : path))).toEqual([]);
  expect(keys.map(([path]) => path)).toEqual(expect.arrayContaining(Object.keys(descriptions)));
});

test('each step says what it does', () => {
  const steps = read('docs/reference/pipelines.md').split(/^## /m)[1];
  expect(steps.match(/^\| `[a-z-]+` \| +\|/gm)).toBeNull();
});
