import { define } from './define.js';

export const restart = define(
  'restart',
  ['ship restart production', 'ship restart production deployment/api'],
  (command, finish) =>
    command
      .description("restart the release's workloads, and follow them")
      .argument('[env]', 'may be left out where there is only one')
      .argument('[workloads...]', 'as Kind/name (default: all)')
      .action(async () =>
        finish(await (await import('../restart.js')).restartCommand(command.args, command.optsWithGlobals())),
      ),
);
