import { checkDestroyable, destroy } from '../operations/destroy/destroy.js';
import { failedResult } from '../operations/result.js';
import { destroyedDocument, destroyedMarkdown, destroyedSections, destroyedText } from '../report/destroyed.js';
import { jsonText } from '../report/json.js';
import { colorsFor } from '../report/layout.js';
import { type Failure, failureOf } from '../system/errors.js';
import { confirm } from './confirm.js';
import type { Flags } from './flags.js';
import { reportResult } from './output.js';
import { sendNotifications } from './publish.js';
import { watch } from './screen.js';
import { loadSetting, NO_VARIABLES } from './setting.js';

export async function destroyCommand(
  [environment]: string[],
  flags: Flags & { deleteData?: boolean; hooks?: boolean },
): Promise<number> {
  const setting = await loadSetting(environment, flags, NO_VARIABLES);
  const { name, release } = setting.project.environment;
  checkDestroyable(setting.project);
  const asks = process.stdin.isTTY && process.stderr.isTTY && !flags.yes && !flags.dryRun;
  const quietly = { dryRun: true, undo: false, signal: new AbortController().signal, emit() {} };
  const planned = asks ? await destroy({ ...setting, ...quietly }, flags) : undefined;
  if (planned?.error) throw planned.error;
  if (planned?.destroyed?.outcome === 'planned')
    process.stderr.write(destroyedSections(planned.destroyed, colorsFor(process.stderr)));
  const mustConfirm = planned ? planned.destroyed?.outcome === 'planned' : setting.project.environment.confirm;
  await confirm(
    `Destroy ${release} in ${name}?`,
    { ...setting.project, environment: { ...setting.project.environment, confirm: mustConfirm } },
    flags,
  );

  const remedy = 'Run ship destroy again to remove the rest.';
  const lastWords = (failure: Failure) =>
    reportResult({ ...failedResult({ ...failure, remedy }, name), outcome: 'stuck' }, undefined, flags);
  const notice = 'stopping. What is deleted stays deleted';
  const {
    result: { failure, steps },
    error,
    destroyed,
    warnings,
  } = await watch(flags, { notice, lastWords }, (control) => destroy({ ...setting, ...control }, flags));
  if (failure || !destroyed) {
    const failed = failedResult(failure ?? failureOf(error), name);
    await sendNotifications(failed, setting.project, flags);
    return reportResult(failed, error, flags);
  }

  const result = { ...destroyed, environment: name, name: release };
  const document = destroyedDocument(result, steps, warnings);
  await sendNotifications(document, setting.project, flags);
  if (flags.output === 'json') process.stdout.write(jsonText(document));
  else if (flags.output === 'markdown') process.stdout.write(destroyedMarkdown(result));
  else process.stdout.write(destroyedText(result, colorsFor(process.stdout)));
  return 0;
}
