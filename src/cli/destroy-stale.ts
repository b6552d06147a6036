import { environmentNames, loadProjects, loadSettings } from '../config/load.js';
import { nameVariables } from '../config/name-variables.js';
import type { Project } from '../config/project.js';
import { checkDestroyable } from '../operations/destroy/destroy.js';
import { destroyAll } from '../operations/destroy/destroy-all.js';
import { ANY_NUMBER, findNumbers, whySpared } from '../operations/destroy/stale.js';
import type { Control } from '../operations/perform.js';
import { failedResult } from '../operations/result.js';
import { destroyedText, documentOfOne } from '../report/destroyed.js';
import { type Colors, paragraphs } from '../report/layout.js';
import { safe } from '../report/safe-text.js';
import { errorText } from '../report/text.js';
import { type Failure, failureOf, usage } from '../system/errors.js';
import { count, someOf } from '../system/quantities.js';
import { keepVisible, redactVariables } from '../system/redact.js';
import { confirm } from './confirm.js';
import type { Flags } from './flags.js';
import { printDocument, printWarnings, reportResult } from './output.js';
import { watch } from './screen.js';

type StaleFlags = Flags & { olderThan: number; deleteData?: boolean; hooks?: boolean };
type Report = { document: { outcome: string; failure?: Failure }; text(colors: Colors): string };

/** `ship destroy ENV --older-than`: destroys the environment for each number that is no longer deployed to. */
export async function destroyStaleCommand([environment]: string[], flags: StaleFlags): Promise<number> {
  if (!environment)
    throw usage('--older-than needs an environment', 'Name it, as in ship destroy review --older-than 7d.');
  redactVariables(process.env);
  const { variable, general, releasesFor } = await loadNumbered(environment, flags);
  const access = { kubeconfig: flags.kubeconfig, warn: (text: string) => printWarnings([text]) };
  const spared: { number: string; reason: string }[] = [];
  const isDue = async (number: string) => {
    const { own, other } = await releasesFor(number);
    const reason =
      own.length === 0 && other ? `it is the environment ${other}` : await whySpared(own, flags.olderThan, access);
    if (reason) spared.push({ number, reason });
    return !reason;
  };
  const numbers = await findNumbers(general, access);
  const reports: Report[] = [];
  const fail = (number: string, error: unknown, failure = failureOf(error)) => {
    const named = { ...failure, message: `${variable}=${number}: ${failure.message}` };
    const document = { number, ...failedResult(named, environment) };
    reports.push({ document, text: (colors) => errorText(named, colors, process.stdout.columns) });
  };
  const due: string[] = [];
  for (const number of numbers)
    if (await isDue(number).catch((error: unknown) => fail(number, error))) due.push(number);

  // It asks whatever `confirm` says, as the user has not named what goes.
  const [first] = general;
  const question = `Destroy ${environment} for ${variable} ${someOf(due, 50)}?`;
  await confirm(
    { text: question },
    { ...first, environment: { ...first.environment, confirm: due.length > 0 } },
    flags,
  );

  const destroyOne = async (number: string, control: Control) => {
    // Someone may have pushed while the others went.
    if (!(await isDue(number))) return;
    const options = { retry: false, allowDirty: false, adopt: false, images: {} };
    const settings = (await releasesFor(number)).own.map((project) => ({
      project,
      options,
      kubeconfig: flags.kubeconfig,
    }));
    for (const part of await destroyAll(settings, control, flags)) {
      const { result, error, project } = part;
      if (result.failure) fail(number, error, result.failure);
      if (!result.destroyed) continue;
      const named = { ...result.destroyed, environment, name: project.environment.release };
      const document = { number, name: named.name, ...documentOfOne(result, environment) };
      reports.push({ document, text: (colors) => destroyedText(named, colors, process.stdout.columns) });
    }
  };
  const remedy = 'Run ship destroy again to remove the rest.';
  const lastWords = (failure: Failure) =>
    reportResult({ ...failedResult({ ...failure, remedy }, environment), outcome: 'stuck' }, undefined, flags);
  const notice = 'stopping. What is deleted stays deleted';
  const { warnings } = await watch(flags, { notice, lastWords }, async (control) => {
    for (const number of due) {
      if (control.signal.aborted) return fail(number, control.signal.reason) ?? {};
      await destroyOne(number, control).catch((error: unknown) => fail(number, error));
    }
    return {};
  });

  const releases = reports.map(({ document }) => document);
  const outcome =
    ['failed', 'destroyed', 'planned'].find((one) => releases.some((own) => own.outcome === one)) ?? 'unchanged';
  const summary = [
    `Found ${count(numbers.length, `${environment} environment`)}, and spared ${spared.length}${spared.length > 0 ? ':' : '.'}`,
    ...spared.map(({ number, reason }) => safe(`  ${variable}=${number}: ${reason}`)),
  ].join('\n');
  printDocument(
    { outcome, environment, failure: releases.find(({ failure }) => failure)?.failure, releases, spared, warnings },
    (colors) => paragraphs([...reports.map(({ text }) => text(colors).trimEnd()), summary]),
    flags,
  );
  return outcome === 'failed' ? 1 : 0;
}

/** `general` are the releases that each number has its own of. One that all share is never destroyed. */
async function loadNumbered(environment: string, { config, context, namespace, deadline: deadlineMs }: Flags) {
  const load = () => loadProjects({ config, environment, needed: [], overrides: { context, namespace, deadlineMs } });
  const file = (await loadSettings(config))?.file;
  const read = file ? await nameVariables(file, environment) : [];
  const [variable, second] = read.filter((name) => !process.env[name]);
  if (!variable || second) {
    if (read.length === 0) await load();
    throw usage(
      `--older-than needs one variable that is not set in the namespace or release of ${environment}, for the pull request's number`,
      read.length === 0
        ? `There is only one ${environment}: destroy it without --older-than.`
        : `Of ${someOf(read)}, leave just that one unset.`,
    );
  }
  const loadFor = (number: string) => {
    process.env[variable] = number;
    return load();
  };
  const numbered = (await loadFor(ANY_NUMBER)).map((project) => placeOf(project).includes(ANY_NUMBER) && project);
  const [first, ...rest] = numbered.filter((project) => project !== false);
  if (!first) throw usage(`no namespace or release of ${environment} depends on ${variable}`, 'Leave out --namespace.');
  for (const project of [first, ...rest]) checkDestroyable(project);

  // shop-${PR} must not take in another environment's shop-2.
  delete process.env[variable];
  const others = (await environmentNames(config)).filter((name) => name !== environment);
  const loaded = others.map((name) => loadProjects({ config, environment: name, needed: [] }).catch(() => []));
  const taken = new Map((await Promise.all(loaded)).flat().map((one) => [placeOf(one), one.environment.name]));
  const releasesFor = async (number: string) => {
    const all = (await loadFor(number)).filter((_project, index) => numbered[index]);
    const own = all.filter((project) => !taken.has(placeOf(project)));
    for (const { environment: one } of own) keepVisible(one.name, one.release, one.namespace, one.context);
    return { own, other: all.map((project) => taken.get(placeOf(project))).find(Boolean) };
  };
  return { variable, general: [first, ...rest] as [Project, ...Project[]], releasesFor };
}

const placeOf = ({ environment }: Project) => `${environment.namespace}/${environment.release}`;
