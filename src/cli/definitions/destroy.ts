import { define, ENV_HELP } from './define.js';

export const destroy = define('destroy', ['ship destroy review --yes'], (command, finish) =>
  command
    .description('remove what this release applied')
    .argument('[env]', ENV_HELP)
    .option('--delete-data', 'remove a namespace of the release even if it holds data that others made')
    .action(async (env) =>
      finish(await (await import('../destroy.js')).destroyCommand(env, command.optsWithGlobals())),
    ),
);
