import { Argument } from 'commander';
import { define } from './define.js';

export const completion = define(
  'completion',
  ['source <(ship completion bash)', 'ship completion fish | source'],
  (command, finish) =>
    command
      .description('print a script that completes commands, flags and environments')
      .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
      .action(async (shell) => finish((await import('../completion.js')).completionCommand(shell))),
);
