import pLimit from 'p-limit';
import { labelOf } from '../config/project.js';
import type { Setting } from '../operations/clients.js';
import type { Part } from '../operations/combine.js';
import { combine } from '../operations/combine.js';
import type { Control, Performed } from '../operations/perform.js';
import { sinceRunning } from '../operations/preview/effects.js';
import { failedResult, type Outcome, type Result } from '../operations/result.js';
import { findUnlisted } from '../operations/unlisted.js';
import { runWhenSteps } from '../operations/when-steps.js';
import type { Emit } from '../pipeline/events.js';
import { jsonText } from '../report/json.js';
import { plainProgress } from '../report/progress.js';
import { type Failure, failureOf, ShipError } from '../system/errors.js';
import { confirm } from './confirm.js';
import type { Flags } from './flags.js';
import { reportResult } from './output.js';
import { publish, publishing } from './publish.js';
import { describeDeploy } from './question.js';
import { AT_ONCE } from './selection.js';
import type { Settings } from './setting.js';
import { describeAll, leadOf } from './setting.js';

const BRINGS_CHANGES: Outcome[] = ['deployed', 'committed', 'undone', 'stuck'];
const STOPPING = 'stopping. What is not final yet is undone';
// A rollout changes many times a second, and a log keeps every line.
const PLAIN_PACE_MS = 1000;
const NARROWEST = 20;

type Watching = {
  /** What the first signal does, where it is not the usual. */
  notice?: string;
  /** Has the terminal just before a second signal ends the process. `final` is a result that stands. */
  lastWords(failure: Failure, final?: Result): number;
};

/** Shows a run as it goes, passes signals on to it, and keeps its warnings for the result. */
export async function watch<Value>(
  flags: Flags,
  { notice = STOPPING, lastWords }: Watching,
  work: (control: Control) => Promise<Value>,
) {
  // A list cannot be redrawn on a terminal that does not know its size.
  const { columns = 0, rows = 0 } = process.stderr;
  const live = columns >= NARROWEST && rows > 0 && process.env.TERM !== 'dumb' && !process.env.CI && !flags.verbose;
  const progress = live
    ? (await import('../report/terminal.js')).terminalProgress()
    : plainProgress(flags.verbose ? 0 : PLAIN_PACE_MS);
  const warnings: string[] = [];
  let final: Result | undefined;
  const emit: Emit = (event) => {
    // A repeated step says the same again.
    if (event.type === 'warning' && warnings.includes(event.text)) return;
    if (event.type === 'warning') warnings.push(event.text);
    progress.emit(event);
  };
  const signal = interruption(
    (name) => progress.notice(`${name}: ${notice}. A second ${name === 'SIGHUP' ? 'signal' : name} exits at once.`),
    (failure) => {
      progress.abandon?.();
      // After the echoed ^C.
      if (process.stderr.isTTY) process.stderr.write('\n');
      return lastWords(failure, final);
    },
  );
  const onFinal = (result: Result) => {
    final = result;
  };
  try {
    return { ...(await work({ dryRun: flags.dryRun ?? false, undo: flags.undo, signal, emit, onFinal })), warnings };
  } finally {
    await progress.close();
  }
}

/** Runs a release with its question before, and its report to the terminal, the CI job and the pull request after. */
export async function watchRelease(
  settings: Settings,
  asks: boolean,
  flags: Flags,
  work: (control: Control) => Promise<Performed[]>,
) {
  const project = leadOf(settings);
  const { name } = project.environment;
  const lastWords = (failure: Failure, final?: Result) =>
    reportResult(final ?? { ...failedResult(failure, name), outcome: 'stuck' }, undefined, flags);
  const run = async () => {
    const text = `Change ${describeAll(settings)} in ${name}?`;
    if (asks) await confirm({ text, describe: describeDeploy(work) }, project, flags);
    return watch(flags, { lastWords }, async (control) => {
      const [performed, unlisted] = await Promise.all([work(control), findUnlisted(settings, control.signal)]);
      for (const text of unlisted) control.emit({ type: 'warning', step: '', text });
      const parts: Part<Result>[] = [];
      const isTold = !control.dryRun && Boolean(project.environment.notify?.length);
      for (const [index, { project: own, kubeconfig, connections }] of settings.entries()) {
        const { result, error } = performed[index] as Performed;
        const label = settings.length > 1 ? labelOf(own) : undefined;
        const watching = { ...control, label, document: jsonText };
        parts.push({
          project: own,
          error,
          result: await runWhenSteps({ project: own, kubeconfig, connections }, result, watching),
        });
      }
      // A cancelled job has only seconds left.
      if (isTold && !control.signal.aborted)
        await pLimit(AT_ONCE).map(parts, async ({ result }, index) => {
          if (!BRINGS_CHANGES.includes(result.outcome)) return;
          const { commits, packages } = (await sinceRunning(settings[index] as Setting, result)) ?? {};
          Object.assign(result, { commits, packages });
        });
      return combine(parts);
    });
  };
  const { error, warnings, ...performed } = await publishing(run(), project, flags);
  const result = { ...performed.result, warnings };
  await publish(result, project, flags);
  return reportResult(result, error, flags);
}

// npm, npx and timeout pass on a signal that the whole process group has already had.
const ECHO_MS = 250;

/** The first signal stops the run, which then undoes itself. The second exits at once, and leaves the record to the next run. */
function interruption(onFirst: (name: string) => void, onSecond: (failure: Failure) => number): AbortSignal {
  const controller = new AbortController();
  let lastAt = 0;
  /** A cancelled GitHub job sends SIGINT and then SIGTERM, which are one request. */
  let mayFollow: string | undefined;
  // Node would print it unmasked, and exit with the release half done.
  process.on('uncaughtException', (error) => {
    const message = `an error was thrown outside the steps: ${failureOf(error).message}`;
    const remedy = 'If a task of yours started that work, have it await the result.';
    controller.abort(new ShipError({ reason: 'TaskFailed', message, remedy }, { cause: error }));
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      if (!controller.signal.aborted) {
        lastAt = performance.now();
        mayFollow = signal === 'SIGINT' ? 'SIGTERM' : undefined;
        onFirst(signal);
        controller.abort(
          new ShipError({
            reason: 'Interrupted',
            message: `stopped by ${signal}`,
            remedy: 'Run again when you are ready.',
          }),
        );
      } else if (signal === mayFollow) {
        lastAt = performance.now();
        mayFollow = undefined;
      } else if (performance.now() - lastAt > ECHO_MS && signal !== 'SIGHUP') {
        const remedy = 'Run ship again: it first rolls back whatever this run left.';
        process.exit(onSecond({ reason: 'Interrupted', message: `stopped at once by a second ${signal}`, remedy }));
      }
    });
  }
  return controller.signal;
}
