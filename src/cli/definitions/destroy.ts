import { define, ENV_HELP } from './define.js';

export const destroy = define('destroy', ['ship destroy review --yes'], (command, finish) =>
  command
    .description('remove what this release applied')
    .argument('[env]', ENV_HELP)
    .action(async (env) =>
      finish(await (await import('../destroy.js')).destroyCommand(env, command.optsWithGlobals())),
    ),
);
