import { define } from './define.js';

export const history = define('history', ['ship history production'], (command, finish) =>
  command
    .description('list the last releases')
    .argument('[env]', 'may be left out where there is only one')
    .action(async (env) =>
      finish(await (await import('../history.js')).historyCommand(env, command.optsWithGlobals())),
    ),
);
