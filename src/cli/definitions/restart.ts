import { define, ENV_HELP } from './define.js';

export const restart = define(
  'restart',
  ['ship restart production', 'ship restart production deployment/api'],
  (command, finish) =>
    command
      .description("restart the release's workloads, and follow them")
      .argument('[env]', ENV_HELP)
      .argument('[workloads...]', 'as Kind/name (default: all)')
      .action(async () =>
        finish(await (await import('../restart.js')).restartCommand(command.args, command.optsWithGlobals())),
      ),
);
