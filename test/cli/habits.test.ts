import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { scratch } from '../support/sandbox.js';
import { program, ship } from '../support/ship.js';

const dir = scratch();
writeFileSync(
  join(dir, 'ship.yaml'),
  'name: a\nenvironments: { staging: { manifests: a }, "$(id)": { manifests: a } }\n',
);

describe('the command line', () => {
  it.concurrent('has help with examples for every command', async () => {
    const { stdout } = await ship(dir, ['--help']);
    const names = [
      ...stdout
        .split('Commands:')[1]
        .split('Examples:')[0]
        .matchAll(/^ {2}(?!help)(\w+)/gm),
    ].map(([, name]) => name);
    expect(names).toContain('promote');
    for (const name of names) {
      expect((await ship(dir, [name, '--help'])).stdout).toMatch(new RegExp(`Examples:\\n.*ship ${name}`));
    }
  });

  it.concurrent.each([[['stauts']], [['stauts', 'staging']]])('suggests a command for %j', async (args) => {
    expect(await ship(dir, args)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('Did you mean "status"?'),
    });
  });

  it.concurrent('deploys to an environment that has the name of a later command', async () => {
    const own = scratch();
    writeFileSync(join(own, 'ship.yaml'), 'name: a\nenvironments: { hold: { manifests: a, confirm: true } }\n');
    expect((await ship(own, ['hold'])).stderr).toContain('Change a in hold?');
    expect((await ship(own, ['hold', 'hold'])).stderr).toContain('a hold needs a reason');
  });

  it.concurrent.each([
    ['ship sta', 'status staging'],
    ['ship promote staging ""', 'staging'],
    ['ship run --env ""', 'staging'],
    ['ship undo --t', '--to'],
    ['ship -o j', 'json'],
  ])('completes %s in bash', async (line, words) => {
    const script = `ship() { "$NODE" "$SHIP" "$@"; }; source <(ship completion bash)
      COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _ship; echo "\${COMPREPLY[*]}"`;
    expect(
      (await execa('bash', ['-c', script], { cwd: dir, env: { NODE: process.execPath, SHIP: await program() } }))
        .stdout,
    ).toBe(words);
  });
});
