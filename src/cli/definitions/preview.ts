import { define, ENV_HELP } from './define.js';

export const preview = define(
  'preview',
  ['ship preview staging > preview.md', 'ship preview staging --comment', 'ship preview staging --base main -o text'],
  (command, finish) =>
    command
      .description('show a reviewer what a deploy would do, as Markdown')
      .argument('[env]', ENV_HELP)
      .option('--base <branch|commit>', "what the change is measured from (default: the pull request's base)")
      .action(async (env) =>
        finish(await (await import('../preview.js')).previewCommand(env, command.optsWithGlobals())),
      ),
);
