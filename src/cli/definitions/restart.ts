import { define } from './define.js';

export const restart = define('restart', ['ship restart production'], (command, finish) =>
  command
    .description("restart the release's workloads, and follow them")
    .argument('[env]', 'may be left out where there is only one')
    .action(async (env) =>
      finish(await (await import('../restart.js')).restartCommand(env, command.optsWithGlobals())),
    ),
);
