import { define, ENV_HELP } from './define.js';

export const lint = define('lint', ['ship lint --env staging', 'ship lint deploy/ --output sarif'], (command, finish) =>
  command
    .description('check manifests against the rules, offline')
    .argument('[paths...]', 'files, folders, kustomizations or charts; these need no ship.yaml')
    .option('-e, --env <env>', ENV_HELP)
    .option('--notes', 'also show advice that sound manifests may ignore')
    .option('--rules', 'list the rules')
    .action(async (paths) => finish(await (await import('../lint.js')).lintCommand(paths, command.optsWithGlobals()))),
);
