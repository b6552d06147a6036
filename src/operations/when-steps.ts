import { rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { UserStep } from '../config/pipeline-file.js';
import { withStepVariables } from '../config/variables.js';
import { type Emit, loggerOf } from '../pipeline/events.js';
import { Runner } from '../pipeline/runner.js';
import { failureOf } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import { scratchFolder } from '../system/paths.js';
import { runProgram } from '../system/process.js';
import { stepEnvironment } from '../tasks/step-variables.js';
import type { Setting } from './clients.js';
import { inspecting } from './inspect/inspection.js';
import type { Result } from './result.js';
import { loadWhenSteps } from './steps.js';

/** `document` gives a result as `--output json` prints it. `label` names the release, where there are several. */
type Watching = { emit: Emit; dryRun: boolean; label?: string; document(result: Result): string };

const FAILED: Result['outcome'][] = ['failed', 'undone', 'stuck'];

/** Runs the user's steps whose `when` names the outcome of a run that has ended. Resolves to `result` with their reports. */
export async function runWhenSteps(
  given: Omit<Setting, 'options'>,
  result: Result,
  watching: Watching,
): Promise<Result> {
  const setting = { options: { retry: false, allowDirty: false, adopt: false, images: {} }, ...given };
  const { emit, dryRun, label, document } = watching;
  // They are wanted after an interruption too.
  const { signal } = new AbortController();
  const all = await loadWhenSteps(setting.project).catch((error: unknown) => {
    // Only an undo gets this far with a pipeline that does not load.
    loggerOf('', emit, signal).warn(`no step with "when" was run: ${failureOf(error).message}`);
    return [];
  });
  const steps = all.filter(({ when }) => dryRun || when?.some((outcome) => outcome === result.outcome));
  if (steps.length === 0 || (label && dryRun && result.changes.length === 0)) return result;
  emit({
    type: 'steps',
    title: `${label ? `${label}, ` : ''}${dryRun ? 'afterwards' : `when ${result.outcome}`}`,
    names: steps.map(({ name }) => name),
  });

  async function run(command: string[], { signal, log }: Logger) {
    const { source, images, commit, urls, outcome, failure } = result;
    const facts = { source: source ? { head: source, commit: source, dirty: false } : undefined, images, commit, urls };
    const known = await inspecting(setting, ({ context }) => stepEnvironment(facts, context));
    const report = join(scratchFolder('report'), 'result.json');
    writeFileSync(report, document(result));
    const env = { ...known, SHIP_OUTCOME: outcome, SHIP_REASON: failure?.reason ?? '', SHIP_REPORT: report };
    await runProgram(withStepVariables(command, env), { cwd: setting.project.dir, env, signal, onLine: log }).finally(
      () => rmSync(dirname(report), { recursive: true, force: true }),
    );
    return {};
  }
  const stepOf = ({ name, run: command = [], written = command.join(' '), ...step }: UserStep) => ({
    task: {
      ...{ name, needs: [], gives: [], summarize: () => written },
      plan: async () => ({ plan: null, predicted: {}, summary: `would run ${written} when ${step.when?.join(', ')}` }),
      run: (_plan: unknown, logger: Logger) => run(command, logger),
    },
    timeoutMs: step.timeout,
    retries: step.retries,
    // The first failure is the one to report.
    optional: step.optional || FAILED.includes(ended.outcome),
  });

  let ended = result;
  // Each has its own runner, so that one's failure does not keep the next from running.
  for (const step of steps) {
    const context = (_step: unknown, logger: Logger) => logger;
    const runner = new Runner({
      ...{ steps: [stepOf(step)], values: {}, dryRun, signal, emit },
      ...{ readContext: context, writeContext: context },
    });
    await runner.run();
    ended = { ...ended, steps: [...ended.steps, ...runner.reports] };
    if (runner.stopped) {
      const failure = { step: step.name, ...failureOf(runner.stopped.error) };
      ended = { ...ended, outcome: 'failed', final: result.outcome, failure };
    }
  }
  return ended;
}
