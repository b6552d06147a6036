import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadPipeline, stepName } from '../../src/config/pipeline-file.js';
import { scratch } from '../support/sandbox.js';

const TEN = ['preflight', 'build', 'sbom', 'sign', 'bump', 'validate', 'commit', 'apply', 'rollout', 'verify'];
const dir = scratch();
const setting = { dir, builtIn: [...TEN, 'find-images'], before: {} };

async function names(text, more = {}) {
  writeFileSync(join(dir, 'own.yaml'), text);
  return (await loadPipeline('own.yaml', { ...setting, ...more })).map(stepName).join(' ');
}

describe('pipeline files', () => {
  it('has the ten steps by default', async () => {
    expect(await loadPipeline('default', setting)).toEqual(TEN);
  });

  it('places steps in the order in which they are written', async () => {
    const steps = ['a, before: apply', 'b, before: apply', 'c, after: rollout', 'd, after: rollout', 'e'];
    const text = `extends: deploy\nsteps:\n${steps.map((step) => `  - { run: [x], name: ${step} }\n`).join('')}`;
    expect(await names(text)).toBe('preflight find-images bump validate commit a b apply rollout c d verify e');
    expect(await names(text, { before: { apply: 'commit' } })).toContain('validate a b commit apply');
  });

  it.each([
    ['steps: [preflight, biuld]', 'Did you mean "build"?'],
    ['extends: default\nsteps: [{ name: a, after: rolout, run: [x] }]', 'Did you mean "rollout"?'],
    ['extends: default\nsteps: [{ name: apply, run: [x] }]', 'another name'],
    ['extends: default\nsteps: [{ name: a, run: [x], job: y }]', 'exactly one of'],
    ['extends: default\nsteps: [{ name: a, run: [x], retry: 1 }]', 'Did you mean "retries"?'],
    ['steps: [{ name: a, after: rollout, run: [x] }]', 'extends: default'],
    ['extends: own.yaml', 'Extend default'],
    ['extends: defualt', 'Did you mean "default"?'],
  ])('refuses %j', async (text, remedy) => {
    await expect(names(text)).rejects.toMatchObject({ failure: { remedy: expect.stringContaining(remedy) } });
  });
});
