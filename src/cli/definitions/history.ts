import { InvalidArgumentError } from 'commander';
import { define, ENV_HELP } from './define.js';

function limit(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

export const history = define('history', ['ship history production'], (command, finish) =>
  command
    .description('list the last releases')
    .argument('[env]', ENV_HELP)
    .option('--limit <number>', 'how many to list', limit, 20)
    .action(async (env) =>
      finish(await (await import('../history.js')).historyCommand(env, command.optsWithGlobals())),
    ),
);
