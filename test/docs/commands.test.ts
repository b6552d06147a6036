import { Command } from 'commander';
import { expect, test } from 'vitest';
import { addCommands } from '../../src/cli/commands.js';
import { addCommonFlags } from '../../src/cli/flags.js';
import { blocksOf, rowsOf } from './pages.js';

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
    [...text.matchAll(/(?:^|&& |run: )(?:\w+=\S+ |exec )*(ship(?: [^#|>&\n]*|$))/gm)].map(([, line]) => [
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

const flagsOf = ({ options }) => options.flatMap(({ short, long }) => (short ? [short, long] : [long])).sort();
const flagsAmong = (words) => words.filter((word) => /^--?\w/.test(word)).sort();

test('the manual has every common flag, and no other', () => {
  const listed = rowsOf('docs/commands.md', 'Flags').flatMap(({ first }) => first);
  expect(flagsAmong(listed)).toEqual(flagsOf(addCommonFlags(new Command()).version('0').option('-h, --help')));
});

test.each(addCommands(new Command(), () => {}).commands.map((command) => [command.name(), command]))(
  'the manual has every flag of %s, and no other',
  (name, command) => {
    const row = rowsOf('docs/commands.md', 'Commands').find(({ first }) => first.includes(name));
    expect(row && flagsAmong(row.all)).toEqual(flagsOf(command));
  },
);
