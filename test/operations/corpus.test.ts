import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { startSandbox } from '../../sandbox/sandbox.js';
import { once } from '../../src/system/once.js';
import { succeed } from '../support/in-process.js';
import { yamlOf } from '../support/releases.js';
import { repository } from '../support/repository.js';
import {
  corpus,
  exhaustive,
  sandbox,
  scratch,
  uniqueName,
  withCorpus,
  withProgram,
  withSimulatedNode,
} from '../support/sandbox.js';
import { ENTRIES, type Entry } from './corpus-entries.js';

const RELEASE = 'corpus';
const MARKS = /^[-+] +(ship\/[\w-]+: .*|checksum\/config: \w+|generation: \d+|annotations:|labels:)$/;
// Without ship's label a Job has none, and the server then copies those that it generated for the pods.
const GENERATED = /^\+ +(batch\.kubernetes\.io\/)?(controller-uid|job-name): /;

function filesOf(path: string): string[] {
  if (!path.endsWith('*')) return [path];
  const names = readdirSync(join(corpus, dirname(path))).filter((name) => name.endsWith('.yaml'));
  return names.map((name) => `${dirname(path)}/${name}`);
}

async function repositoryOf({ path, form, values, health }: Entry, namespace: string, name = RELEASE) {
  const manifests = form === 'helm' ? { chart: path, values: values ? [`${path}/${values}`] : [] } : filesOf(path);
  const git = await repository();
  const [folder] = path.split('/');
  cpSync(join(corpus, folder), git.path(folder), { recursive: true });
  const test = { namespace, manifests, health, soak: 0, deadline: '2m' };
  await git.publish('Start', { 'ship.yaml': JSON.stringify({ name, environments: { test } }) });
  return git;
}

/** The lines in which the cluster differs from what the usual tool renders. As `ship`, so that anything that ship added shows. */
async function differences({ path, form, values }: Entry, namespace: string, kubectl) {
  const chart = ['template', RELEASE, path, '--namespace', namespace, '--no-hooks'];
  const [program, ...args] = form === 'helm' ? ['helm', ...chart] : ['kubectl', 'kustomize', path];
  if (values) args.push(`--values=${path}/${values}`);
  const input = form === 'plain' ? '' : (await execa(program, args, { cwd: corpus })).stdout;
  const sources =
    form === 'plain' ? ['--recursive', ...filesOf(path).map((file) => `--filename=${file}`)] : ['--filename=-'];
  const diff = ['diff', '--server-side', '--field-manager=ship', '--force-conflicts', ...sources];
  const { stdout, stderr, exitCode } = await kubectl(diff, { input, reject: false });
  // With 0, it did not even find the marks.
  expect(exitCode, stderr).toBe(1);
  return (
    stdout
      .split(/^(?=diff )/m)
      // A Job that deletes itself on finishing is not missed.
      .filter((part) => !/^@@ -0,0 .*^\+ {2}ttlSecondsAfterFinished: 0$/ms.test(part))
      .flatMap((part) => part.split('\n').slice(3))
      .filter((line) => /^[-+]/.test(line) && !MARKS.test(line) && !GENERATED.test(line))
  );
}

async function check(entry: Entry, cluster: string) {
  const namespace = entry.namespace ?? uniqueName('corpus');
  const kubeconfig = join(scratch(), 'kubeconfig');
  const config = JSON.parse(readFileSync(cluster, 'utf8'));
  config.contexts[0].context.namespace = namespace;
  writeFileSync(kubeconfig, JSON.stringify(config), { mode: 0o600 });
  const kubectl = (args, options = {}) =>
    execa('kubectl', ['--kubeconfig', kubeconfig, ...args], { cwd: corpus, ...options });

  if (entry.needs)
    await succeed(await repositoryOf({ path: entry.needs, form: 'plain' }, 'default', uniqueName('needed')), {
      kubeconfig,
    });
  if (entry.standIns)
    await kubectl(['apply', '--server-side', '--field-manager=stand-in', '--filename=-'], {
      input: yamlOf(entry.standIns),
    });

  const git = await repositoryOf(entry, namespace);
  const plan = await succeed(git, { dryRun: true, kubeconfig });
  const first = await succeed(git, { kubeconfig });
  expect([first.outcome, first.changes]).toEqual(['deployed', plan.changes]);
  expect(first.findings.filter(({ severity }) => severity === 'error')).toEqual([]);
  expect(await differences(entry, namespace, kubectl)).toEqual([]);
  expect(await succeed(git, { kubeconfig })).toMatchObject({ outcome: 'unchanged', changes: [] });
  if (!entry.needs && namespace !== 'monitoring') await kubectl(['delete', 'namespace', namespace, '--wait=false']);
}

const titled = (entries: Entry[]) =>
  entries.map((entry) => [[entry.path, entry.values].join(' ').trim(), entry] as const);
const TITLE = '%s deploys as its dry run said and as kubectl would, and is then unchanged';
const TIMEOUT = 400_000;

withCorpus('the corpus', () =>
  withSimulatedNode('on the simulated node', () =>
    withProgram('helm')('with its charts', () => {
      const sharing = ENTRIES.filter(({ alone }) => !alone);
      const sample = ['plain', 'kustomize', 'helm'].flatMap((form) =>
        fc.sample(fc.constantFrom(...sharing.filter((entry) => entry.form === form)), { seed: 4, numRuns: 1 }),
      );
      it.concurrent.each(titled(exhaustive ? sharing : sample))(
        TITLE,
        (_title, entry) => check(entry, sandbox.kubeconfig),
        TIMEOUT,
      );

      describe.runIf(exhaustive)('in a cluster of its own', () => {
        const own = once(() => startSandbox('own'));
        afterAll(async () => (await own()).close());
        it.each(titled(ENTRIES.filter(({ alone }) => alone)))(
          TITLE,
          async (_title, entry) => check(entry, (await own()).facts.kubeconfig),
          TIMEOUT,
        );
      });
    }),
  ),
);
