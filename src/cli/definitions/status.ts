import { define, ENV_HELP } from './define.js';

export const status = define(
  'status',
  ['ship status production', 'ship status production --check'],
  (command, finish) =>
    command
      .description('show what runs, from which commit, its health and its drift')
      .argument('[env]', ENV_HELP)
      .option('--check', 'exit 1 unless the release is healthy, at rest and as Git has it')
      .action(async (env) =>
        finish(await (await import('../status.js')).statusCommand(env, command.optsWithGlobals())),
      ),
);
