import { define } from './define.js';

export const promote = define('promote', ['ship promote staging production'], (command, finish) =>
  command
    .description('deploy the digests that run in one environment to another')
    .argument('<from>')
    .argument('<to>')
    .action(async (from, to) =>
      finish(await (await import('../promote.js')).promoteCommand(from, to, command.optsWithGlobals())),
    ),
);
