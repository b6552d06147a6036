import { define } from './define.js';

export const destroy = define('destroy', ['ship destroy review --yes'], (command, finish) =>
  command
    .description('remove what this release applied')
    .argument('[env]', 'may be left out where there is only one')
    .action(async (env) =>
      finish(await (await import('../destroy.js')).destroyCommand(env, command.optsWithGlobals())),
    ),
);
