import { define } from './define.js';

export const diagnose = define(
  'diagnose',
  [
    'ship diagnose production',
    'ship diagnose deployment/api --namespace shop',
    'ship diagnose production --all',
    'ship diagnose --file saved.yaml',
  ],
  (command, finish) =>
    command
      .description('say why workloads are not healthy, whoever deployed them')
      .argument('[env]', 'may be left out where there is only one, or no ship.yaml')
      .argument('[objects...]', "as Kind/name (default: the release's; with no ship.yaml, the namespace's)")
      .option('--all', 'everything in the namespace')
      .option('--file <file>', 'judge saved objects, as from kubectl get -o yaml, without a cluster')
      .action(async () =>
        finish(await (await import('../diagnose.js')).diagnoseCommand(command.args, command.optsWithGlobals())),
      ),
);
