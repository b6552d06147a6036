import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { afterEach, expect, test, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { SCHEMAS } from '../../scripts/schemas.js';
import { loadProject } from '../../src/config/load.js';
import { loadPipeline } from '../../src/config/pipeline-file.js';
import { BUILT_IN_NAMES } from '../../src/operations/steps.js';
import { usesStep } from '../../src/tasks/user/uses.js';
import { scratch } from '../support/sandbox.js';
import { blocksOf } from './pages.js';

const ajv = new Ajv({ strict: false, validateFormats: false });
const project = JSON.parse(JSON.stringify(SCHEMAS['ship.json']));
const image = project.properties.images.items.anyOf[0];
const environment = project.properties.environments.additionalProperties;

afterEach(() => vi.unstubAllEnvs());

/** A whole ship.yaml around an example, which may start at any level. */
function completed(part) {
  const fits = (schema) => Object.keys(part).every((key) => key in schema.properties);
  if (part.layers) return completed({ build: part });
  if (part.staging || part.production || part.review) return completed({ environments: part });
  if (!fits(project) && fits(image)) return completed({ images: [{ repository: 'localhost/api', ...part }] });
  if (!fits(project) && fits(environment)) return completed({ staging: part });
  const environments = Object.entries<object>(part.environments ?? { staging: {} });
  return {
    name: 'billing',
    ...part,
    environments: Object.fromEntries(environments.map(([name, given]) => [name, { manifests: 'deploy', ...given }])),
  };
}

function saved(name, text) {
  const dir = scratch();
  writeFileSync(join(dir, name), text);
  return dir;
}

function expectToFit(schema, value) {
  ajv.validate(schema, value);
  expect(ajv.errors).toBeNull();
}

// All that is not a workflow or a Kubernetes object must be ship's own.
const examples = blocksOf('yaml').filter(({ text }) => !/^(jobs|apiVersion|metadata):/m.test(text));
const isPipeline = ({ text }) => /^(extends|steps):/m.test(text);

test.each(examples.filter((one) => !isPipeline(one)))(
  '$at is a valid ship.yaml, or a part of one',
  async ({ text }) => {
    for (const [, name] of text.matchAll(/\$\{(\w+)\}/g)) vi.stubEnv(name, '42');
    const whole = completed(parse(text));
    const config = join(saved('ship.yaml', stringify(whole)), 'ship.yaml');
    for (const environment of Object.keys(whole.environments)) await loadProject({ config, environment });
    expectToFit(project, whole);
  },
);

test.each(examples.filter(isPipeline))('$at is a valid pipeline', async ({ text }) => {
  const dir = saved('pipeline.yaml', text);
  await loadPipeline('./pipeline.yaml', { dir, builtIn: BUILT_IN_NAMES, before: {} });
  expectToFit(SCHEMAS['pipeline.json'], parse(text));
});

test('the example of a task loads, plans, runs and undoes', async () => {
  const [{ text }] = blocksOf('js', ['docs/guides/own-steps.md']);
  const task = await usesStep('notify', 'notify.mjs', saved('notify.mjs', text));
  const context = { signal: new AbortController().signal, save: vi.fn(), log: vi.fn(), undid: vi.fn() };
  const { plan } = await task.plan({ source: { commit: '9f3c2a1' } }, context as never);
  await task.run(plan, context as never);
  await task.undo?.(context.save.mock.calls[0][0], context as never);
  expect(context.undid).toHaveBeenCalledWith(expect.stringContaining('9f3c2a1'));
});
