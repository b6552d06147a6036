import { keyOf } from '../kubernetes/objects/object.js';
import type { StepReport } from '../pipeline/events.js';
import { Superseded } from '../release/order.js';
import { currentRevision } from '../release/record.js';
import { type Failure, failureOf, Halt } from '../system/errors.js';
import { callWhenFinal, finalize, hasChanged, prune } from './finalize.js';
import type { Outcome, Result } from './result.js';
import type { Run, RunRequest } from './run.js';
import { type Settled, settle } from './settle.js';

/** How a command follows a run, and steers it. */
export type Control = Pick<RunRequest, 'dryRun' | 'signal' | 'emit'> & {
  /** Whether a failure is undone. */
  undo: boolean;
  /** Is given the result as soon as nothing can change it for the worse but a later step. */
  onFinal?(result: Result): void;
};

/** `error` is what the result's failure came from. */
export type Performed = { result: Result; error?: unknown };

/** One run from start to end: its steps, then the final record or the undo, then the steps that follow a final release. */
export async function perform(run: Run, { undo, onFinal }: Pick<Control, 'undo' | 'onFinal'>): Promise<Performed> {
  const { runner, session, request } = run;
  try {
    const later = await run.start();
    const earlier = request.steps.filter((step) => !later.includes(step));
    if (!runner.stopped && !request.dryRun) {
      const logger = run.logger(earlier.at(-1)?.task.name ?? '');
      try {
        await finalize(run);
        onFinal?.(resultOf(run));
        await prune(run, logger);
      } catch (error) {
        runner.stop(earlier.at(-1)?.task.name ?? '', error);
      }
    }
    if (session.final) await callWhenFinal(run, earlier);
    await runner.run(later);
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
    const failure = { step, ...failureOf(error) };
    const settled =
      session.final || request.dryRun ? { outcome: 'failed' as const } : await settle(run, failure, error, undo);
    return { result: resultOf(run, failure, settled), error };
  } finally {
    await run.close();
  }
}

function resultOf(run: Run, failure?: Failure, settled?: Settled): Result {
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
