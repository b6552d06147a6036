import { define, ENV_HELP } from './define.js';

export const run = define(
  'run',
  [
    'ship run build sbom sign --env staging --state images.json',
    'ship run commit apply rollout verify --env staging --state images.json',
  ],
  (command, finish) =>
    command
      .description('run some steps alone')
      .argument('<steps...>', "names from the environment's pipeline")
      .option('-e, --env <env>', ENV_HELP)
      .option('--state <file>', "carries the steps' outputs from one job to the next")
      .action(async (steps) => finish(await (await import('../run.js')).runCommand(steps, command.optsWithGlobals()))),
);
