import { labelOf } from '../config/project.js';
import type { DestroyFlags } from '../operations/destroy/destroy.js';
import { checkDestroyable } from '../operations/destroy/destroy.js';
import { destroyAll } from '../operations/destroy/destroy-all.js';
import { failedResult } from '../operations/result.js';
import { findUnlisted } from '../operations/unlisted.js';
import { destroyedDocument, destroyedMarkdown, destroyedSections, destroyedText } from '../report/destroyed.js';
import { jsonText } from '../report/json.js';
import { colorsFor } from '../report/layout.js';
import { errorText } from '../report/text.js';
import type { Failure } from '../system/errors.js';
import { someOf } from '../system/quantities.js';
import { confirm } from './confirm.js';
import type { Flags } from './flags.js';
import { exitCodeOf, printWarnings, reportResult } from './output.js';
import { sendNotifications } from './publish.js';
import { watch } from './screen.js';
import { describeAll, leadOf, loadAll, NO_VARIABLES } from './setting.js';

export async function destroyCommand([environment]: string[], flags: Flags & DestroyFlags): Promise<number> {
  const settings = await loadAll(environment, flags, NO_VARIABLES);
  const project = leadOf(settings);
  const { name } = project.environment;
  for (const setting of settings) checkDestroyable(setting.project);
  const goes = (name: string) => settings.some((one) => one.project.entry?.name === name);
  const dependants = project.entry?.project.releases.filter(({ name, needs }) => !goes(name) && needs.some(goes)) ?? [];
  printWarnings([
    ...dependants.map((one) => `${one.name} stays, and needs ${someOf(one.needs.filter(goes))}`),
    ...(await findUnlisted(settings)),
  ]);
  const asks = process.stdin.isTTY && process.stderr.isTTY && !flags.yes && !flags.dryRun;
  const quietly = { dryRun: true, undo: false, signal: new AbortController().signal, emit() {} };
  const planned = asks ? await destroyAll(settings, quietly, flags) : undefined;
  for (const { error } of planned ?? []) if (error) throw error;
  const going = planned?.flatMap(({ result }) => (result.outcome === 'planned' && result.destroyed) || []);
  for (const one of going ?? [])
    process.stderr.write(destroyedSections(one, colorsFor(process.stderr), process.stderr.columns));
  const mustConfirm = going ? going.length > 0 : project.environment.confirm;
  await confirm(
    { text: `Destroy ${describeAll(settings)} in ${name}?` },
    { ...project, environment: { ...project.environment, confirm: mustConfirm } },
    flags,
  );

  const remedy = 'Run ship destroy again to remove the rest.';
  const lastWords = (failure: Failure) =>
    reportResult({ ...failedResult({ ...failure, remedy }, name), outcome: 'stuck' }, undefined, flags);
  const notice = 'stopping. What is deleted stays deleted';
  const { parts, warnings } = await watch(flags, { notice, lastWords }, async (control) => ({
    parts: await destroyAll(settings, control, flags),
  }));
  const named = parts.flatMap(({ project: own, result: { destroyed } }) =>
    destroyed ? { ...destroyed, environment: name, name: labelOf(own) } : [],
  );
  const document = { ...destroyedDocument(parts, name), warnings };
  await sendNotifications(document, project, flags);
  if (flags.output === 'json') process.stdout.write(jsonText(document));
  else if (flags.output === 'markdown') process.stdout.write(named.map(destroyedMarkdown).join('\n'));
  else
    process.stdout.write(
      named.map((one) => destroyedText(one, colorsFor(process.stdout), process.stdout.columns)).join('\n'),
    );
  if (document.failure)
    process.stderr.write(errorText(document.failure, colorsFor(process.stderr), process.stderr.columns));
  return document.failure ? exitCodeOf('failed', parts.find(({ error }) => error)?.error) : 0;
}
