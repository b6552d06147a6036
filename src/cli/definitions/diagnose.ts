import { define } from './define.js';

export const diagnose = define('diagnose', ['ship diagnose production'], (command, finish) =>
  command
    .description('say why workloads are not healthy')
    .argument('[env]', 'may be left out where there is only one')
    .action(async (env) =>
      finish(await (await import('../diagnose.js')).diagnoseCommand(env, command.optsWithGlobals())),
    ),
);
