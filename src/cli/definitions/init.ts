import { define } from './define.js';

export const init = define('init', ['ship init'], (command, finish) =>
  command
    .description('write ship.yaml and what else is missing')
    .action(async () => finish(await (await import('../init.js')).initCommand(command.optsWithGlobals()))),
);
