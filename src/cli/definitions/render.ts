import { define, ENV_HELP } from './define.js';

export const render = define(
  'render',
  ['ship render staging', 'ship render staging --show-secrets | kubectl diff --server-side -n billing -f -'],
  (command, finish) =>
    command
      .description('print the objects that would be applied, as YAML')
      .argument('[env]', ENV_HELP)
      .option('--show-secrets', 'print the values of Secrets, which are otherwise masked')
      .action(async (env) =>
        finish(await (await import('../render.js')).renderCommand(env, command.optsWithGlobals())),
      ),
);
