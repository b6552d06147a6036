import { UsageError } from '../failure/error.js';
import type { RunEvent } from '../pipeline/events.js';
import { restartText } from '../report/checkups.js';
import { colorsFor } from '../report/colors.js';
import { openProgress } from '../report/progress.js';
import { type Restarted, restart } from '../status/restart.js';
import { parseTargets } from '../status/targets.js';
import { confirm } from './confirm.js';
import { printDocument } from './document.js';
import type { Flags } from './flags.js';
import { loadSetting } from './setting.js';
import { interruption } from './signals.js';

const EXIT_CODES = { restarted: 0, planned: 0, failed: 1, undone: 3, stuck: 4 };

export async function restartCommand(words: string[], flags: Flags): Promise<number> {
  const { environment, targets } = parseTargets(words);
  const setting = await loadSetting(environment, flags);
  const { name, release } = setting.project.environment;
  await confirm(`Restart ${release} in ${name}?`, setting.project, flags);

  const progress = await openProgress({ verbose: flags.verbose ?? false });
  const warnings: string[] = [];
  const emit = (event: RunEvent) => {
    if (event.type === 'warning') warnings.push(event.text);
    progress.emit(event);
  };
  const print = (result: Restarted) => {
    // Whoever reads the job's log still learns why it failed.
    if (result.failure && flags.output === 'json') process.stderr.write(restartText(result, colorsFor(process.stderr)));
    printDocument({ ...result, warnings }, (colors) => restartText(result, colors, process.stdout.columns), flags);
  };
  const remedy = `The pods may still be being replaced: see ship status ${name}.`;
  const signal = interruption(
    (text) => progress.emit({ type: 'warning', step: '', text }),
    ({ failure }) => {
      progress.abandon?.();
      print({ outcome: 'stuck', environment: name, workloads: [], steps: [], failure: { ...failure, remedy } });
    },
  );
  const run = { ...setting, targets, dryRun: flags.dryRun ?? false, undo: flags.undo, signal, emit };
  const { result, error } = await restart(run).finally(() => progress.close());
  print(result);
  return result.outcome === 'failed' && error instanceof UsageError ? 2 : EXIT_CODES[result.outcome];
}
