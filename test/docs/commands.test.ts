import { Command } from 'commander';
import { expect, test } from 'vitest';
import { addCommands } from '../../src/cli/commands.js';
import { addCommonFlags } from '../../src/cli/flags.js';
import { blocksOf } from './pages.js';

const ENVIRONMENTS = ['staging', 'production', 'review'];

/** Parses as ship does, and runs nothing. Any word passes for an environment, so the manual keeps to a few. */
function parse(line) {
  const program = addCommonFlags(new Command('ship'))
    .exitOverride()
    .configureOutput({ writeErr() {} });
  for (const command of addCommands(program, () => {}).commands)
    command.action((first) => {
      if (command.name() === 'deploy' && first && !ENVIRONMENTS.includes(first)) throw new Error(`no command ${first}`);
    });
  program.parse(line.match(/"[^"]*"|\S+/g).slice(1), { from: 'user' });
}

const lines = ['sh', 'yaml'].flatMap((language) =>
  blocksOf(language).flatMap(({ at, text }) =>
    [...text.matchAll(/(?:^|&& |run: )(?:\w+=\S+ |exec )*(ship(?: [^#|>&)\n]*|$))/gm)].map(([, line]) => [
      at,
      line.trim(),
    ]),
  ),
);

test.each(lines)('%s: %s is a real command line', (_at, line) => {
  expect(() => parse(line)).not.toThrow();
});

test.each(['ship stauts', 'ship status --chek', 'ship promote staging', 'ship -o yaml'])(
  '%s would not pass',
  (line) => {
    expect(() => parse(line)).toThrow();
  },
);
