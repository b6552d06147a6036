import { checkDestroyable, destroy } from '../operations/destroy/destroy.js';
import { failedResult } from '../operations/result.js';
import { loggerOf } from '../pipeline/events.js';
import { colorsFor } from '../report/colors.js';
import { destroyedDocument, destroyedMarkdown, destroyedText } from '../report/destroyed.js';
import { jsonText } from '../report/json.js';
import { failureOf } from '../system/errors.js';
import { confirm } from './confirm.js';
import type { Flags } from './flags.js';
import { reportResult } from './output.js';
import { openScreen } from './screen.js';
import { loadSetting } from './setting.js';

const STEP = 'destroy';

export async function destroyCommand(environment: string | undefined, flags: Flags): Promise<number> {
  const setting = await loadSetting(environment, flags);
  const { name, release } = setting.project.environment;
  const { dryRun = false } = flags;
  await checkDestroyable(setting.project);
  await confirm(`Destroy ${release} in ${name}?`, setting.project, flags);

  const screen = await openScreen(flags);
  const { emit, warnings } = screen;
  const fail = (error: unknown) => reportResult(failedResult({ step: STEP, ...failureOf(error) }, name), error, flags);
  const start = performance.now();
  emit({ type: 'steps', title: `${release} in ${name}${dryRun ? ' (dry run)' : ''}`, names: [STEP] });
  emit({ type: 'started', step: STEP });
  const signal = screen.interruption((error) => {
    // After the echoed ^C.
    if (process.stderr.isTTY) process.stderr.write('\n');
    const failure = { ...error.failure, step: STEP, remedy: 'Run ship destroy again to remove the rest.' };
    reportResult({ ...failedResult(failure, name), outcome: 'stuck' }, error, flags);
  }, 'Stopping. What is deleted stays deleted. A second signal exits at once.');
  const logger = loggerOf(STEP, emit, signal);
  const ended = await destroy(setting, dryRun, logger).catch((error: unknown) => ({
    error: logger.signal.aborted ? logger.signal.reason : error,
  }));
  const status = 'error' in ended ? 'failed' : dryRun ? 'planned' : 'done';
  const report = { name: STEP, status, ms: Math.round(performance.now() - start) } as const;
  emit({ type: 'ended', report });
  await screen.close();
  if ('error' in ended) return fail(ended.error);

  const result = { ...ended, environment: name, name: release };
  if (flags.output === 'json') process.stdout.write(jsonText(destroyedDocument(result, report, warnings)));
  else if (flags.output === 'markdown') process.stdout.write(destroyedMarkdown(result));
  else process.stdout.write(destroyedText(result, colorsFor(process.stdout)));
  return 0;
}
