import { define } from './define.js';

export const preview = define(
  'preview',
  ['ship preview staging > preview.md', 'ship preview staging --comment'],
  (command, finish) =>
    command
      .description('print the dry run as Markdown, for a pull request')
      .argument('[env]', 'may be left out where there is only one')
      .action(async (env) =>
        finish(await (await import('../preview.js')).previewCommand(env, command.optsWithGlobals())),
      ),
);
