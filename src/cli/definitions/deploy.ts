import { define, ENV_HELP } from './define.js';

export const deploy = define(
  'deploy',
  [
    'ship deploy staging',
    'ship deploy staging --dry-run',
    'ship deploy production --image api=registry.example.com/api:1.4.2',
  ],
  (command, finish) =>
    command
      .description('run the pipeline (the default command)')
      .argument('[env]', ENV_HELP)
      .action(async (env) =>
        finish(await (await import('../deploy.js')).deployCommand(env, command.optsWithGlobals())),
      ),
);
