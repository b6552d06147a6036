import { define, ENV_HELP } from './define.js';

export const undo = define('undo', ['ship undo production', 'ship undo production --to 12'], (command, finish) =>
  command
    .description('go back to an earlier release')
    .argument('[env]', ENV_HELP)
    .option('--to <number>', 'its number in the history (default: the last good one before this)')
    .option('--allow-irreversible', 'go back even past a release that ran an irreversible step')
    .action(async (env) => finish(await (await import('../undo.js')).undoCommand(env, command.optsWithGlobals()))),
);
