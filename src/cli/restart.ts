import { parseTargets } from '../operations/inspect/targets.js';
import { type Restarted, restart } from '../operations/restart/restart.js';
import { colorsFor } from '../report/colors.js';
import { restartText } from '../report/health.js';
import { confirm } from './confirm.js';
import { printDocument } from './document.js';
import { exitCodeOf } from './exit-code.js';
import type { Flags } from './flags.js';
import { openScreen } from './screen.js';
import { loadSetting } from './setting.js';

export async function restartCommand(words: string[], flags: Flags): Promise<number> {
  const { environment, targets } = parseTargets(words);
  const setting = await loadSetting(environment, flags);
  const { name, release } = setting.project.environment;
  await confirm(`Restart ${release} in ${name}?`, setting.project, flags);

  const screen = await openScreen(flags);
  const { emit, warnings } = screen;
  const print = (result: Restarted) => {
    // Whoever reads the job's log still learns why it failed.
    if (result.failure && flags.output === 'json') process.stderr.write(restartText(result, colorsFor(process.stderr)));
    printDocument({ ...result, warnings }, (colors) => restartText(result, colors, process.stdout.columns), flags);
  };
  const remedy = `The pods may still be being replaced: see ship status ${name}.`;
  const signal = screen.interruption(({ failure }) =>
    print({ outcome: 'stuck', environment: name, workloads: [], steps: [], failure: { ...failure, remedy } }),
  );
  const run = { ...setting, targets, dryRun: flags.dryRun ?? false, undo: flags.undo, signal, emit };
  const { result, error } = await restart(run).finally(() => screen.close());
  print(result);
  return exitCodeOf(result.outcome, error);
}
