import { readdirSync, readFileSync } from 'node:fs';
import { type Argument, Command, type Option } from 'commander';
import { parse, stringify } from 'yaml';
import { addCommands } from '../src/cli/commands.js';
import { addCommonFlags } from '../src/cli/flags.js';
import { ENVIRONMENT, IMAGE } from '../src/config/descriptions.js';
import { BUILT_IN_PIPELINES } from '../src/config/pipeline-file.js';
import { RULES } from '../src/lint/rules/list.js';
import { jobsOf } from '../src/operations/init/requirements.js';
import { roleFiles } from '../src/operations/init/roles.js';
import { Tree } from '../src/operations/init/tree.js';
import { OPERATORS } from '../src/rollout/kinds/operators.js';
import type { Test } from '../src/rollout/kinds/rule.js';
import { REASONS } from '../src/rollout/reasons.js';
import * as tasks from '../src/tasks/list.js';
import { formsOf, keysOf, SCHEMAS, type Schema } from './schemas.js';

const read = (path: string) => readFileSync(path, 'utf8');
const code = (...words: unknown[]) => words.map((word) => `\`${word}\``).join(', ');
const fence = (language: string, text: string) => `\`\`\`${language}\n${text.trim()}\n\`\`\``;
const inline = (value: unknown) =>
  stringify(value, { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 }).trim();

function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [head, head.map(() => '---'), ...rows].map(line).join('\n');
}

/** The doc comment just above the line that starts with `start`, in any file of the folder. */
function commentOn(start: string, folder: string): string {
  const source = readdirSync(folder).flatMap((file) => (file.endsWith('.ts') ? read(`${folder}/${file}`) : []));
  const [, comment = ''] = new RegExp(`/\\*\\*((?:(?!\\*/)[^])*)\\*/\\n *${start}`).exec(source.join('')) ?? [];
  return comment.replace(/\n *\*?/g, '').trim();
}

/** Each of `places` is a file in `src`, then the names of types in it. */
function declarations(...places: string[]): string {
  const all = places.flatMap((place) => {
    const [file, ...names] = place.split(' ');
    const blocks = read(`src/${file}.ts`).split(/(?<=^(?:\S.*;| {2}\| .*;|\}))\n/m);
    return names.map((name) => {
      const block = blocks.find((one) => new RegExp(`^(export )?(type|interface|const) ${name}\\b`, 'm').test(one));
      if (!block) throw new Error(`src/${file}.ts has no type ${name}`);
      return block.trim().replace(/^export /m, '');
    });
  });
  return fence('ts', all.join('\n\n'));
}

function keys(schema: Schema, shown = (_path: string) => true): string {
  const rows = [...new Map(keysOf(schema))].flatMap(([path, key]) => {
    const choices = [...new Set(formsOf(key).flatMap((form) => form.enum ?? []))];
    const given = inline(key.default ?? {});
    const meaning = `${key.description}.${choices.length > 0 ? ` Takes ${code(...choices)}.` : ''}`;
    return shown(path) ? [[code(path), /^(\{\}|\[\])$/.test(given) ? '' : code(given), meaning]] : [];
  });
  return table(['key', 'default', 'meaning'], rows);
}

function shipYaml() {
  const schema = SCHEMAS['ship.json'];
  const { images, environments } = schema.properties as Record<'images' | 'environments', Schema>;
  const isOwn = (path: string) => {
    const inner = /^(?:defaults\.image|(?:releases\.)?(?:images|environments)|defaults|releases)\.(.*)/.exec(path)?.[1];
    return !inner || !(inner in IMAGE || inner in ENVIRONMENT);
  };
  return [
    '# ship.yaml',
    '[Configuration](../details/configuration.md) has the rules that hold for every key.',
    ...['## The project', keys(schema, isOwn), '## An image', keys(images), '## An environment', keys(environments)],
  ];
}

function commands() {
  const meaning = ({ description, argChoices, defaultValue }: Option | Argument) =>
    [description, argChoices && code(...argChoices), defaultValue && `default: ${defaultValue}`]
      .filter(Boolean)
      .join('; ');
  function flags({ registeredArguments, options }: Command) {
    const rows = [...registeredArguments, ...options]
      .map((one) => [code('flags' in one ? one.flags : one.name()), meaning(one)])
      .filter(([, text]) => text);
    return rows.length > 0 ? [table(['argument', 'meaning'], rows)] : [];
  }
  function examples(command: Command) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    return fence('sh', (help.split('Examples:')[1] ?? '').replace(/^ +/gm, ''));
  }
  const program = addCommands(addCommonFlags(new Command('ship')), () => {});
  return [
    '# Commands',
    'See also the [exit codes](../how-it-works.md#outcomes-and-exit-codes) and the [JSON output](json.md).',
    ...['## Flags of every command', ...flags(program)],
    ...program.commands.flatMap((command) => [
      `## ship ${command.name()}`,
      `${code(`ship ${command.name()} ${command.usage()}`)}: ${command.description()}.`,
      ...flags(command),
      examples(command),
    ]),
  ];
}

function pipelines() {
  const steps = Object.entries(tasks).map(([exported, { name, needs, gives }]) => [
    code(name),
    commentOn(`export const ${exported}:`, 'src/tasks'),
    code(...needs),
    code(...gives),
  ]);
  const builtIn = BUILT_IN_PIPELINES.map((name) => [code(name), code(...parse(read(`pipelines/${name}.yaml`)).steps)]);
  return [
    ...['# Pipelines', table(['pipeline', 'steps'], builtIn)],
    ...['## Steps', 'Ship adds those that are in no pipeline where a run calls for them.'],
    table(['step', 'does', 'needs', 'gives'], steps),
    ...['## A pipeline file', keys(SCHEMAS['pipeline.json'])],
    ...[
      '## A task',
      declarations('pipeline/task TaskOf Planned', 'tasks/context ReadContext Context', 'tasks/values Values'),
    ],
  ];
}

function lintRules() {
  const rows = RULES.map(({ name, severity, summary }) => [
    code(name),
    severity,
    `${summary}. ${commentOn(`name: '${name}'`, 'src/lint/rules')}`.trim(),
  ]);
  return ['# Lint rules', 'How to [set or waive one](../details/lint.md).', table(['rule', 'severity', 'finds'], rows)];
}

function failures() {
  const when = { none: 'at once', crash: 'second crash', grace: '30 s', deadline: 'deadline' };
  return [
    '# Why a rollout fails',
    'By stage. [Rollouts](../details/rollouts.md#when-a-release-fails) explains the column "when".',
    ...Object.entries(REASONS).flatMap(([stage, all]) => [
      `## ${stage}`,
      table(
        ['reason', 'when', 'cause', 'what to do'],
        all.map(({ reasons, after, cause, remedy }) => [
          code(...reasons),
          after.map((one) => when[one]).join(', or '),
          cause,
          remedy,
        ]),
      ),
    ]),
  ];
}

function healthRules() {
  const test = (one: Test) =>
    'path' in one
      ? `${code(one.path)} is ${[one.equals]
          .flat()
          .map((value) => code(value))
          .join(' or ')}`
      : [code(one.condition), one.status, one.reason && `with the reason ${code(one.reason)}`]
          .filter(Boolean)
          .join(' ');
  const rows = OPERATORS.map(({ group, kinds, ready, failed = [], unless }) => [
    code(group),
    code(...kinds),
    ready.map(test).join(', and '),
    failed.map(test).join(', or '),
    unless ? test(unless) : '',
  ]);
  return [
    '# Built-in health rules',
    'For [custom resources](../guides/custom-resources.md). A name alone is a condition that is True.',
    table(['group', 'kinds', 'ready', 'failed', 'not for an object where'], rows),
  ];
}

function roles() {
  const environments = Object.fromEntries(
    Object.entries({ staging: 'staging', production: 'production', review: `pr-\${PR}` }).map(([name, namespace]) => [
      name,
      { namespace },
    ]),
  );
  const { files } = roleFiles(jobsOf({ name: 'billing', environments }, new Tree('pipelines')), [], 'cluster', '');
  return [
    '# Roles',
    'As `ship init` writes them, before it adds the kinds of your manifests. [Permissions](../permissions.md) says what each is for.',
    ...Object.entries(files).flatMap(([file, text]) =>
      file.endsWith('.yaml') ? [`## ${file}`, fence('yaml', text)] : [],
    ),
  ];
}

function action() {
  type Entries = Record<string, { description: string; default?: string }>;
  const { inputs, outputs }: Record<'inputs' | 'outputs', Entries> = parse(read('action.yml'));
  return [
    '# The GitHub action',
    table(
      ['input', 'default', 'meaning'],
      Object.entries(inputs).map(([name, one]) => [code(name), one.default ? code(one.default) : '', one.description]),
    ),
    table(
      ['output', 'holds'],
      Object.entries(outputs).map(([name, one]) => [code(name), one.description]),
    ),
  ];
}

const DOCUMENTS = {
  'deploy, run, promote, undo': [
    'operations/result Result Outcome UndoReport Names',
    'system/errors Failure',
    'image/image Image',
    'pipeline/events StepReport StepStatus',
    'lint/finding Finding',
    'git/repositories CommitSummary',
  ],
  preview: [
    'operations/preview-result Preview ImageChange ObjectDiff Restart',
    'lint/capacity/figures Capacity WorkloadCapacity Load Trigger',
  ],
  status: [
    'operations/inspect/status Status Drift',
    'operations/inspect/events-and-usage WarningEvent Usage',
    'rollout/examine ObjectHealth Health HEALTH',
  ],
  'status --all: each of `environments`': ['operations/inspect/overview Overview'],
  'history: each of `releases`': ['operations/inspect/history Entry'],
  diagnose: ['operations/inspect/diagnose Diagnosis FileDiagnosis', 'rollout/saved SavedVerdict'],
  diff: ['operations/diff/diff Difference Side', 'operations/compare Comparison', 'image/sbom/changes PackageChange'],
  'logs: each of `lines`': ['report/logs PlacedLine', 'operations/pods/logs LogLine'],
  open: ['operations/pods/open Opened'],
  'hold, resume: each of `releases`': ['operations/hold/hold HoldChange', 'release/hold Hold'],
  restart: ['operations/restart/restart Restarted'],
  'The record in the cluster: each of `history`': ['release/record Revision JournalEntry'],
};

function json() {
  return [
    '# JSON',
    'The documents of `--output json`, as their types. CPU is in millicores and memory in bytes.',
    ...Object.entries(DOCUMENTS).flatMap(([heading, places]) => [`## ${heading}`, declarations(...places)]),
  ];
}

const PAGES = {
  commands,
  'ship-yaml': shipYaml,
  pipelines,
  'lint-rules': lintRules,
  failures,
  'health-rules': healthRules,
  roles,
  json,
  'github-action': action,
};
const NOTICE = '<!-- Generated by `npm run reference`. Edit the source, not this page. -->';

/** The text of each page in docs/reference. */
export function reference(): Record<string, string> {
  return Object.fromEntries(
    Object.entries(PAGES).map(([name, page]) => [`docs/reference/${name}.md`, `${[NOTICE, ...page()].join('\n\n')}\n`]),
  );
}
