import { type Command, InvalidArgumentError, Option } from 'commander';
import { NAME_PATTERN, NAME_REMEDY } from '../config/names.js';
import { parseDuration } from '../system/quantities.js';

const FORMATS = ['text', 'json', 'markdown', 'sarif'] as const;

/** The flags that every command takes, before or after its name. */
export type Flags = {
  config?: string;
  output?: (typeof FORMATS)[number];
  yes?: boolean;
  verbose?: boolean;
  only?: string[];
  cluster?: string[];
  context?: string;
  namespace?: string;
  kubeconfig?: string;
  pipeline?: string;
  deadline?: number;
  undo: boolean;
  retry?: boolean;
  allowDirty?: boolean;
  adopt?: boolean;
  image?: string[];
  dryRun?: boolean;
  comment?: boolean;
};

function duration(text: string): number {
  const ms = parseDuration(text);
  if (!ms) throw new InvalidArgumentError('Write a duration with its unit, such as 90s or 5m.');
  return ms;
}

function namespace(text: string): string {
  if (!NAME_PATTERN.test(text)) throw new InvalidArgumentError(NAME_REMEDY);
  return text;
}

// An empty variable in a script must not mean "whatever is current".
function named(text: string): string {
  if (text === '') throw new InvalidArgumentError('It is empty.');
  return text;
}

const repeated = (one: string, all: string[] = []) => [...all, named(one)];

export function addCommonFlags(program: Command): Command {
  return program
    .option('--dry-run', 'plan each step, and write nothing')
    .option('-c, --config <file>', 'the ship.yaml to use (default: the nearest one upwards)', named)
    .addOption(new Option('-o, --output <format>', 'the format of the result; sarif is for lint').choices(FORMATS))
    .option('--only <release>', 'just this one of the releases (repeatable)', repeated)
    .option('--cluster <name>', "just this one of the environment's clusters (repeatable)", repeated)
    .option('--context <name>', "the kubeconfig context, in place of the environment's", named)
    .option('-n, --namespace <name>', "the namespace, in place of the environment's", namespace)
    .option('--kubeconfig <file>', 'the kubeconfig to use', named)
    .option('--pipeline <name|file>', 'default, build, deploy, or a pipeline file', named)
    .option(
      '--image <name=reference>',
      'use an image that is already built (repeatable)',
      (one, all: string[] = []) => [...all, one],
    )
    .option('--deadline <duration>', 'how long the rollout may take, as in 90s', duration)
    .option('--no-undo', 'leave a failed release as it is')
    .option('--retry', 'deploy a commit that was undone, or is older than the deployed one')
    .option('--allow-dirty', 'deploy uncommitted changes; nothing is committed')
    .option('--adopt', 'take over objects that another release or tool owns')
    .option('--comment', "keep the result in one comment on the CI job's pull request")
    .option('-y, --yes', 'answer yes to any question')
    .option('--verbose', 'print every event as a line, and where an unexpected error came from');
}
