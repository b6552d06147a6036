import { define } from './define.js';

export const render = define('render', ['ship render staging'], (command, finish) =>
  command
    .description('print the objects that would be applied, as YAML')
    .argument('[env]', 'may be left out where there is only one')
    .action(async (env) => finish(await (await import('../render.js')).renderCommand(env, command.optsWithGlobals()))),
);
