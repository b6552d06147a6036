import { Option } from 'commander';
import { define } from './define.js';

export const init = define(
  'init',
  ['ship init', 'ship init --repository registry.example.com/shop/api --ci github'],
  (command, finish) =>
    command
      .description('write ship.yaml and what else is missing; nothing is overwritten')
      .option(
        '--repository <repository>',
        "where the image is pushed (default: as in the manifests, or GitHub's or GitLab's registry)",
      )
      .option('--base <image>', 'the base image of a new Dockerfile (default: node:22-slim)')
      .addOption(
        new Option('--ci <system>', "which CI jobs to write (default: the remote's)").choices([
          'github',
          'gitlab',
          'none',
        ]),
      )
      .action(async () => finish(await (await import('../init.js')).initCommand(command.optsWithGlobals()))),
);
