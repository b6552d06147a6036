import { symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { expect } from 'vitest';
import { tokensOf } from '../docs/pages.js';
import { sandbox, scratch, uniqueName } from './sandbox.js';

const NEXT = '--- the next block ---';
const IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((who) => [
    [`GIT_${who}_NAME`, 'Developer'],
    [`GIT_${who}_EMAIL`, 'developer@example.com'],
  ]),
);

/** Lines in this order, with any between them. `…` is any text, and spaces do not count. */
function patternOf(shown: string) {
  const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&').replace(/ +/g, ' +');
  const lines = shown.split('\n').map((line) => line.trim().split('…').map(literal).join('.*'));
  return new RegExp(lines.filter(Boolean).join('[^]*?'));
}

/** Runs the tutorial in one shell with `program` as ship, and holds each block to the output that follows it. */
export async function followTutorial(program: string) {
  // The first block sets the variables that a reader chooses.
  const [, ...blocks] = tokensOf('docs/tutorial.md').filter(({ type }) => type === 'fence');
  const steps = blocks.flatMap(({ info, content }, at) =>
    info === 'sh' ? { commands: content, shown: blocks[at + 1]?.info === 'text' ? blocks[at + 1].content : '' } : [],
  );
  const bin = scratch();
  symlinkSync(program, join(bin, 'ship'));
  const env = {
    ...IDENTITY,
    PATH: `${bin}${delimiter}${process.env.PATH}`,
    REGISTRY: `${sandbox.registry}/${uniqueName('tutorial')}`,
    BASE: sandbox.base,
    NAMESPACE: uniqueName('hello'),
  };
  const script = `exec 2>&1\n${steps.map(({ commands }) => commands).join(`echo '${NEXT}'\n`)}`;
  const { exitCode, stdout } = await execa('sh', ['-euc', script], { cwd: scratch(), env, input: '', reject: false });
  expect(exitCode, stdout).toBe(0);
  const printed = stdout.split(NEXT);
  for (const [at, { shown }] of steps.entries()) expect(printed[at]).toMatch(patternOf(shown));
}
