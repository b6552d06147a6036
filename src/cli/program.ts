import { Command, CommanderError } from 'commander';
import { UsageError } from '../failure/error.js';
import { killPrograms } from '../process/run.js';
import { addCommonFlags, type Flags } from './flags.js';
import { reportError } from './output.js';
import { version } from './version.js';

const examples = (...lines: string[]) => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

function defineProgram(finish: (code: number) => void): Command {
  const program = addCommonFlags(new Command('ship'))
    .description('Takes a commit to running pods, or leaves things as they were and says why.')
    .version(version(), '-V, --version')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .exitOverride()
    .addHelpText(
      'after',
      examples('ship staging', 'ship staging --dry-run', 'ship run build sbom sign --state images.json'),
    );

  program
    .command('deploy', { isDefault: true })
    .description('run the pipeline (the default command)')
    .argument('[env]', 'may be left out where there is only one')
    .addHelpText(
      'after',
      examples(
        'ship deploy staging',
        'ship deploy staging --dry-run',
        'ship deploy production --image api=registry.example.com/api:1.4.2',
      ),
    )
    .action(async (env, _own, command) =>
      finish(await (await import('./deploy.js')).deployCommand(env, command.optsWithGlobals())),
    );

  program
    .command('preview')
    .description('print the dry run as Markdown, for a pull request')
    .argument('[env]', 'may be left out where there is only one')
    .addHelpText('after', examples('ship preview staging > preview.md'))
    .action(async (env, _own, command) =>
      finish(await (await import('./preview.js')).previewCommand(env, command.optsWithGlobals())),
    );

  program
    .command('run')
    .description('run some steps alone')
    .argument('<steps...>', "names from the environment's pipeline")
    .option('-e, --env <env>', 'may be left out where there is only one')
    .option('--state <file>', "carries the steps' outputs from one job to the next")
    .addHelpText(
      'after',
      examples(
        'ship run build sbom sign --env staging --state images.json',
        'ship run commit apply rollout verify --env staging --state images.json',
      ),
    )
    .action(async (steps, _own, command) =>
      finish(await (await import('./run.js')).runCommand(steps, command.optsWithGlobals())),
    );

  return program;
}

export async function main(args: string[]): Promise<never> {
  // A reader that has gone away, as after `| head` or a closed terminal, must not stop a release half way.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  let code = 0;
  const program = defineProgram((result) => {
    code = result;
  });
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    const flags = {
      ...program.opts<Flags>(),
      ...(/(^| )(--output[ =]|-o ?)json( |$)/.test(args.join(' ')) && { output: 'json' as const }),
    };
    if (!(error instanceof CommanderError)) code = reportError(error, flags);
    else if (error.exitCode !== 0) code = reportError(usageError(error), flags);
  }
  killPrograms();
  // A user's task may have left a timer or a socket open.
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
  );
  process.exit(code);
}

function usageError({ message }: CommanderError): UsageError {
  const [what = '', hint] = message.replace(/^error: /, '').split('\n');
  return new UsageError({
    reason: 'Usage',
    message: what,
    remedy: hint?.replace(/^\((.*)\)$/, '$1') ?? 'See ship --help.',
  });
}
