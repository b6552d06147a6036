import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { failedResult } from '../../src/operations/result.js';
import { stepOutputs } from '../../src/report/github-actions.js';
import { scratch, withProgram } from '../support/sandbox.js';
import { blocksOf, read } from './pages.js';

const { outputs } = parse(read('action.yml'));

it('the action passes on every output that ship sets', () => {
  const set = stepOutputs(failedResult({ reason: 'Failed', message: '' })).match(/^[\w-]+(?==|<<)/gm) ?? [];
  expect(outputs).toEqual(
    Object.fromEntries(
      set.map((name) => [name, { description: expect.any(String), value: `\${{ steps.ship.outputs.${name} }}` }]),
    ),
  );
});

withProgram('actionlint')('a workflow that uses the action', () => {
  // actionlint reads an action's inputs and outputs only where it is in the workflow's own repository.
  async function complaintsAbout(workflow) {
    const cwd = scratch();
    for (const folder of ['.git', '.github/workflows', 'ship']) mkdirSync(join(cwd, folder), { recursive: true });
    writeFileSync(join(cwd, 'ship/action.yml'), read('action.yml'));
    writeFileSync(join(cwd, '.github/workflows/ship.yaml'), workflow.replaceAll('OWNER/ship@REF', './ship'));
    return (await execa('actionlint', { cwd, reject: false, all: true })).all;
  }
  const workflows = blocksOf('yaml').filter(({ text }) => /^jobs:/m.test(text));

  it.each(workflows)('passes actionlint as in $at', async ({ text }) => {
    expect(await complaintsAbout(text)).toBe('');
  });

  it('fails it with an input that the action lacks', async () => {
    expect(await complaintsAbout(workflows[0].text.replace('args:', 'flags:'))).toContain('"flags" is not defined');
  });
});
