import { keyOf } from '../kubernetes/objects/object.js';
import type { StepReport } from '../pipeline/events.js';
import { loggerOf } from '../pipeline/events.js';
import { Superseded } from '../release/order.js';
import { currentRevision } from '../release/record.js';
import { type Failure, failureOf, Halt } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import { callWhenFinal, finalize, hasChanged, prune } from './finalize.js';
import { lockAll, recoverAnyway } from './locks.js';
import type { Outcome, Result } from './result.js';
import type { Run, RunRequest } from './run.js';
import type { Settling } from './settle.js';
import { type Settled, settle } from './settle.js';

/** How a command follows a run, and steers it. */
export type Control = Pick<RunRequest, 'dryRun' | 'signal' | 'emit' | 'connections'> & {
  /** Whether a failure is undone. */
  undo: boolean;
  /** Is given the result as soon as nothing can change it for the worse but a later step. */
  onFinal?(result: Result): void;
};

/** `error` is what the result's failure came from. `request` holds what the steps of a deploy gave. */
export type Performed = { result: Result; error?: unknown; request?: RunRequest };

/** One run from start to end: its steps, then the final record or the undo, then the steps that follow a final release. */
export async function perform(run: Run, { undo, onFinal }: Pick<Control, 'undo' | 'onFinal'>): Promise<Performed> {
  const { runner, session, request } = run;
  try {
    run.begin(async (logger) => {
      if (session.locked) return;
      await lockAll([run], logger);
      await run.open(logger);
    });
    if (run.locks) void run.freeLease();
    await runner.run(run.undoable);
    if (!runner.stopped && !request.dryRun) await attempt(run, () => finalize(run));
    if (session.final) onFinal?.(resultOf(run));
    else if (runner.stopped && !(runner.stopped.error instanceof Halt))
      await recoverAnyway([run], loggerOf(runner.stopped.step, request.emit, request.signal));
    return await conclude(run, { mayUndo: undo });
  } finally {
    await run.close();
  }
}

/** For work between the steps. Its failure is put down to the last of them that can be undone. */
export function attempt(run: Run, work: (logger: Logger) => Promise<void>): Promise<void> {
  const step = run.undoable.at(-1)?.task.name ?? '';
  return work(run.logger(step)).catch((error: unknown) => run.runner.stop(step, error));
}

/** Does what follows a final release, or undoes one that failed. */
export async function conclude(run: Run, settling: Settling): Promise<Performed> {
  const { runner, session, request, undoable } = run;
  const later = request.steps.slice(undoable.length);
  if (session.final) {
    await attempt(run, (logger) => prune(run, logger));
    await callWhenFinal(run, undoable);
  }
  await runner.run(later.filter((step) => !runner.reportOf(step)));
  if (session.final) await callWhenFinal(run, later);

  const { step = '', error } = runner.stopped ?? {};
  const isLateSignal = session.final && request.signal.aborted && error === request.signal.reason;
  if (runner.stopped && isLateSignal)
    run.logger(step).warn(`the release was already final, and stays. The step ${step} did not finish`);
  if (error instanceof Halt && !session.final) {
    await session.undoTemporary(run.logger(step));
    await session.forget();
  }
  if (!runner.stopped || isLateSignal || error instanceof Halt) return { result: resultOf(run) };
  const failure = { step: step || undefined, ...failureOf(error) };
  const settled =
    session.final || request.dryRun ? { outcome: 'failed' as const } : await settle(run, failure, error, settling);
  return { result: resultOf(run, failure, settled), error };
}

export function resultOf(run: Run, failure?: Failure, settled?: Settled): Result {
  const { session, runner, request, written } = run;
  const { values } = request;
  const wasUndone = ({ name, status }: StepReport) => status === 'done' && settled?.undoneSteps?.includes(name);
  const changes = [...written.values(), ...(values.changes ?? []).filter((change) => !written.has(keyOf(change)))];
  const current = session.locked && session.final ? currentRevision(session.locked.record) : undefined;
  return {
    outcome: settled?.outcome ?? outcomeOf(run),
    final: settled && session.final ? outcomeOf(run) : undefined,
    environment: request.project.environment.name,
    release: session.revision?.number ?? current?.number,
    restores: values.restores,
    recovered: run.hasRecovered || undefined,
    source: values.source?.commit,
    commit: values.commit ?? undefined,
    pullRequest: values.pullRequest ?? undefined,
    images: values.images ?? [],
    steps: runner.reports.map((report) => (wasUndone(report) ? { ...report, status: 'undone' } : report)),
    urls: values.urls ?? [],
    changes: changes.map(({ action, kind, namespace, name }) => ({ action, kind, namespace, name })),
    findings: values.findings ?? [],
    failure,
    undo: settled?.undo,
  };
}

/** `deployed` is only ever said of a rollout that was followed. */
function outcomeOf(run: Run): Outcome {
  const { values, dryRun, project } = run.request;
  const rollsOut = project.environment.delivery !== 'none';
  if (run.runner.stopped?.error instanceof Superseded) return 'superseded';
  if (dryRun) return 'planned';
  if (rollsOut && values.verdicts) return hasChanged(run) ? 'deployed' : 'unchanged';
  if (rollsOut && values.applied) return 'done';
  if (values.commit || values.pullRequest) return 'committed';
  return values.commit === null && !rollsOut ? 'unchanged' : 'done';
}
