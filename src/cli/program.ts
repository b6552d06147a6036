import { Command, CommanderError } from 'commander';
import { UsageError, usage } from '../system/errors.js';
import { nearest } from '../system/nearest.js';
import { version } from '../system/paths.js';
import { addCommands, examplesHelp } from './commands.js';
import { watchOutput } from './exit.js';
import { addCommonFlags, type Flags } from './flags.js';

function defineProgram(finish: (code: number) => void): Command {
  const program = addCommonFlags(new Command('ship'))
    .description('Takes a commit to running pods, or leaves things as they were and says why.')
    .version(version(), '-V, --version')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride()
    .hook('preAction', (root, command) => {
      if (root.opts().output === 'sarif' && command.name() !== 'lint')
        throw usage('--output sarif is for ship lint', 'Use text, json or markdown.');
    })
    .addHelpText('after', examplesHelp(['ship staging', 'ship staging --dry-run', 'ship status staging']));
  return addCommands(program, finish);
}

export async function main(args: string[]): Promise<never> {
  const exit = watchOutput();
  // Were a promise never to settle, Node would otherwise exit with 0.
  process.exitCode = 4;
  let code = 0;
  const program = defineProgram((result) => {
    code = result;
  });
  try {
    if (args[0] !== '__complete') await program.parseAsync(args, { from: 'user' });
    else
      for (const word of await (await import('./completion.js')).candidates(program, args.slice(1)))
        process.stdout.write(`${word}\n`);
  } catch (error) {
    const flags = {
      ...program.opts<Flags>(),
      ...(/(^| )(--output[ =]|-o ?)json( |$)/.test(args.join(' ')) && { output: 'json' as const }),
    };
    // Help and the version are thrown too.
    if (!(error instanceof CommanderError) || error.exitCode !== 0) {
      const { reportError } = await import('./output.js');
      code = reportError(
        mistypedCommand(error, program) ?? (error instanceof CommanderError ? usageError(error) : error),
        flags,
      );
    }
  }
  return exit(code);
}

function usageError({ message }: CommanderError): UsageError {
  const [what = '', hint] = message.replace(/^error: /, '').split('\n');
  return usage(what, hint?.replace(/^\((.*)\)$/, '$1') ?? 'See ship --help.');
}

// A word that is no command is taken for an environment, so a slip in a command's name shows up as one of these.
function mistypedCommand(error: unknown, { args: [word = ''], commands }: Command): UsageError | undefined {
  const names = commands.map((command) => command.name());
  const isSymptom =
    error instanceof UsageError
      ? error.failure.reason === 'NoConfig' ||
        (error.failure.reason === 'UnknownEnvironment' && !error.failure.remedy?.startsWith('Did you mean'))
      : error instanceof CommanderError && error.code === 'commander.excessArguments';
  const meant = isSymptom && word && !names.includes(word) && nearest(word, names);
  return meant ? usage(`there is no command "${word}"`, `Did you mean "${meant}"?`) : undefined;
}
