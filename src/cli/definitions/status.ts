import { define } from './define.js';

export const status = define('status', ['ship status production'], (command, finish) =>
  command
    .description('show what runs, from which commit, its health and its drift')
    .argument('[env]', 'may be left out where there is only one')
    .action(async (env) => finish(await (await import('../status.js')).statusCommand(env, command.optsWithGlobals()))),
);
