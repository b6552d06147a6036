import { parseTargets } from '../operations/inspect/targets.js';
import type { Control } from '../operations/perform.js';
import { type Restarted, restartAll } from '../operations/restart/restart.js';
import { restartText } from '../report/health.js';
import { colorsFor } from '../report/layout.js';
import type { Failure } from '../system/errors.js';
import { confirm } from './confirm.js';
import type { Flags } from './flags.js';
import { exitCodeOf, printDocument } from './output.js';
import { sendNotifications } from './publish.js';
import { describeRestart } from './question.js';
import { watch } from './screen.js';
import { describeAll, leadOf, loadAll, NO_VARIABLES } from './setting.js';

export async function restartCommand(words: string[], flags: Flags): Promise<number> {
  const { environment, targets } = parseTargets(words);
  const settings = await loadAll(environment, flags, NO_VARIABLES);
  const project = leadOf(settings);
  const { name } = project.environment;
  const work = (control: Control) => restartAll(settings, control, targets);
  const text = `Restart ${describeAll(settings)} in ${name}?`;
  await confirm({ text, describe: describeRestart(settings, work) }, project, flags);

  const print = (result: Restarted, error?: unknown) => {
    // Whoever reads the job's log still learns why it failed.
    if (result.failure && flags.output === 'json') process.stderr.write(restartText(result, colorsFor(process.stderr)));
    printDocument(result, (colors) => restartText(result, colors, process.stdout.columns), flags);
    return exitCodeOf(result.outcome, error);
  };
  const lastWords = (failure: Failure) =>
    print({ outcome: 'stuck', environment: name, workloads: [], steps: [], failure });
  const { result, error, warnings } = await watch(flags, { lastWords }, work);
  const ended = { ...result, warnings };
  await sendNotifications(ended, project, flags);
  return print(ended, error);
}
