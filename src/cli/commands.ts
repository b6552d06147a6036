import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../system/quantities.js';
import type { Flags } from './flags.js';

/** Gives the exit code. */
type Action<Own> = (args: string[], flags: Flags & Own) => number | Promise<number>;

const ENV = 'may be left out where there is only one';

export const examplesHelp = (lines: string[]) => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

function limit(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

function age(text: string): number {
  const ms = /^\d+d$/.test(text) ? Number.parseInt(text, 10) * 24 * 3_600_000 : parseDuration(text);
  if (!ms) throw new InvalidArgumentError('Write an age above 0 with its unit, such as 12h or 7d.');
  return ms;
}

// `ship NAME` deployed to an environment of one of these names before they were commands, and still does.
const YIELDING = ['logs', 'open', 'exec', 'diff', 'hold', 'resume', 'rollback'];

async function isEnvironment(name: string, { config }: Flags): Promise<boolean> {
  const { environmentNames } = await import('../config/load.js');
  return (await environmentNames(config).catch((): string[] => [])).includes(name);
}

function tail(text: string): number {
  if (!/^(\d{1,9}|all)$/.test(text)) throw new InvalidArgumentError('Give a whole number, or all.');
  return text === 'all' ? Infinity : Number(text);
}

/** Each command's flags and help. Its code is loaded only when it runs, so that start-up stays quick. */
export function addCommands(program: Command, finish: (code: number) => void): Command {
  function add<Own>(name: string, load: () => Promise<Action<Own>>, examples: string[]): Command {
    const command = program
      .command(name, { isDefault: name === 'deploy' })
      .addHelpText('after', examplesHelp(examples));
    return command.action(async () => {
      const flags = command.optsWithGlobals<Flags & Own>();
      const isBare = command.args.length === 0 && Object.keys(command.opts()).length === 0;
      if (isBare && YIELDING.includes(name) && (await isEnvironment(name, flags)))
        return finish(await (await import('./release.js')).deployCommand([name], flags));
      finish(await (await load())(command.args, flags));
    });
  }

  add('deploy', async () => (await import('./release.js')).deployCommand, [
    'ship deploy staging',
    'ship deploy staging --dry-run',
    'ship deploy production --image api=registry.example.com/api:1.4.2',
  ])
    .description('run the pipeline (the default command)')
    .argument('[env]', ENV);

  add('preview', async () => (await import('./release.js')).previewCommand, [
    'ship preview staging > preview.md',
    'ship preview staging --comment',
    'ship preview staging --base main -o text',
  ])
    .description('show a reviewer what a deploy would do; in a pipe, as Markdown')
    .argument('[env]', ENV)
    .option('--base <branch|commit>', "what the change is measured from (default: the pull request's base)");

  add('run', async () => (await import('./run.js')).runCommand, [
    'ship run build sbom sign --env staging --state images.json',
    'ship run commit apply rollout verify --env staging --state images.json',
  ])
    .description('run some steps alone')
    .argument('<steps...>', "names from the environment's pipeline")
    .option('-e, --env <env>', ENV)
    .option('--state <file>', "carries the steps' outputs from one job to the next");

  add('render', async () => (await import('./render.js')).renderCommand, [
    'ship render staging',
    'ship render staging --show-secrets | kubectl diff --server-side -n billing -f -',
  ])
    .description('print the objects that would be applied, as YAML')
    .argument('[env]', ENV)
    .option('--show-secrets', 'print the values of Secrets, which are otherwise masked');

  add('lint', async () => (await import('./lint.js')).lintCommand, [
    'ship lint --env staging',
    'ship lint deploy/ --output sarif',
  ])
    .description('check manifests against the rules, offline')
    .argument('[paths...]', 'files, folders, kustomizations or charts; these need no ship.yaml')
    .option('-e, --env <env>', ENV)
    .option('--notes', 'also show advice that sound manifests may ignore')
    .option('--rules', 'list the rules');

  const status: Action<{ all?: boolean }> = async (args, flags) =>
    (flags.all ? (await import('./overview.js')).overviewCommand : (await import('./status.js')).statusCommand)(
      args,
      flags,
    );
  add('status', async () => status, ['ship status production', 'ship status --all', 'ship status production --check'])
    .description('show what runs, from which commit, its health and its drift')
    .argument('[env]', ENV)
    .option('--all', 'a line for every environment')
    .option('--check', 'exit 1 unless the release is healthy, at rest and as Git has it');

  add('history', async () => (await import('./status.js')).historyCommand, ['ship history production'])
    .description('list the last releases')
    .argument('[env]', ENV)
    .option('--limit <number>', 'how many to list', limit, 20);

  add('diagnose', async () => (await import('./diagnose.js')).diagnoseCommand, [
    'ship diagnose production',
    'ship diagnose deployment/api --namespace shop',
    'ship diagnose production --all',
    'ship diagnose --file saved.yaml',
  ])
    .description('say why workloads are not healthy, whoever deployed them')
    .argument('[env]', `${ENV}, or no ship.yaml`)
    .argument('[objects...]', "as Kind/name (default: the release's; with no ship.yaml, the namespace's)")
    .option('--all', 'everything in the namespace')
    .option('--file <file>', 'judge saved objects, as from kubectl get -o yaml, without a cluster');

  add('logs', async () => (await import('./logs.js')).logsCommand, [
    'ship logs production --since 10m',
    'ship logs staging deployment/api -f',
  ])
    .description("print the logs of the release's pods")
    .argument('[env]', ENV)
    .argument('[objects...]', 'as Kind/name (default: all)')
    .option('-f, --follow', 'go on, through restarts and rollouts')
    .option('--since <duration>', 'only what is newer, as in 10m', age)
    .option('--tail <number|all>', 'lines of each container (default: 100; with --since, all)', tail)
    .option('--previous', "the run before each container's last restart")
    .option('--container <name>', 'only this container')
    .option('--timestamps', 'show the time of each line');

  add('open', async () => (await import('./pods.js')).openCommand, [
    'ship open staging',
    'ship open staging service/api --port 9000:metrics',
  ])
    .description("forward a port of this machine to the release's Service")
    .argument('[env]', ENV)
    .argument('[object]', 'a Service, workload or pod, as Kind/name')
    .option('--port <local[:remote]>', "the port here, and the Service's by number or name");

  add('exec', async () => (await import('./pods.js')).execCommand, [
    'ship exec staging -- sh',
    'ship exec staging deployment/api -- ls /app',
  ])
    .description('run a command in a ready pod of the release')
    .usage('[options] [env] [Kind/name] -- <command...>')
    .argument('[env]', ENV)
    .argument('[command...]', 'after two dashes; no shell is used')
    .option('--container <name>', "default: the pod's default container, or its first");

  add('diff', async () => (await import('./diff.js')).diffCommand, [
    'ship diff production staging',
    'ship diff production@11 production@12',
  ])
    .description('compare the commits, images, packages and objects of two releases')
    .usage('[options] <from> <to>')
    .argument('[from]', 'an environment, or one of its releases as ENV@NUMBER')
    .argument('[to]', 'the same');

  add('hold', async () => (await import('./hold.js')).holdCommand, ['ship hold production --reason "database upgrade"'])
    .description('refuse deploys, from CI too, until ship resume')
    .argument('[env]', ENV)
    .option('--reason <text>', 'what whoever tries to deploy is told');

  add('resume', async () => (await import('./hold.js')).resumeCommand, ['ship resume production'])
    .description('lift a hold')
    .argument('[env]', ENV);

  add('restart', async () => (await import('./restart.js')).restartCommand, [
    'ship restart production',
    'ship restart production deployment/api',
  ])
    .description("restart the release's workloads, and follow them")
    .argument('[env]', ENV)
    .argument('[workloads...]', 'as Kind/name (default: all)');

  for (const name of ['undo', 'rollback'])
    add(name, async () => (await import('./release.js')).undoCommand, [
      `ship ${name} production`,
      `ship ${name} production --to 12`,
    ])
      .description(name === 'undo' ? 'go back to an earlier release' : 'the same as undo')
      .argument('[env]', ENV)
      .option('--to <number>', 'its number in the history (default: the last good one before this)')
      .option('--allow-irreversible', 'go back even past a release that ran an irreversible step');

  add('promote', async () => (await import('./release.js')).promoteCommand, ['ship promote staging production'])
    .description('deploy the digests that run in one environment to another')
    .argument('<from>')
    .argument('<to>');

  const destroy: Action<{ olderThan?: number }> = async (args, { olderThan, ...flags }) =>
    olderThan
      ? (await import('./destroy-stale.js')).destroyStaleCommand(args, { ...flags, olderThan })
      : (await import('./destroy.js')).destroyCommand(args, flags);
  add('destroy', async () => destroy, ['ship destroy review --yes', 'ship destroy review --older-than 7d --dry-run'])
    .description('remove what this release applied')
    .argument('[env]', ENV)
    .option('--delete-data', 'remove a namespace of the release even if it holds data that others made')
    .option('--older-than <age>', 'remove it for each pull request that was last deployed longer ago, as in 7d', age)
    .option('--no-hooks', 'run no delete hooks');

  const ci = new Option('--ci <system>', "which CI jobs to write (default: the remote's)");
  add('init', async () => (await import('./init.js')).initCommand, [
    'ship init',
    'ship init --repository registry.example.com/shop/api --ci github',
  ])
    .description('write ship.yaml and what else is missing; nothing is overwritten')
    .option(
      '--repository <repository>',
      "where the image is pushed (default: as in the manifests, or GitHub's or GitLab's registry)",
    )
    .option('--base <image>', 'the base image of a new Dockerfile (default: node, python or golang)')
    .addOption(ci.choices(['github', 'gitlab', 'none']));

  add('completion', async () => (await import('./completion.js')).completionCommand, [
    'source <(ship completion bash)',
    'ship completion fish | source',
  ])
    .description('print a script that completes commands, flags and environments')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']));
  return program;
}
