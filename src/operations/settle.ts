import { currentRevision, irreversibleSteps } from '../release/record.js';
import type { Entry } from '../release/recovery.js';
import { type Failure, failureOf, Unanswered, Unseen } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import type { UndoReport } from './result.js';
import type { Run } from './run.js';
import { builtInStep } from './steps.js';

const MOST_COMMITS = 5;
const STEP = 'undo';

export type Settled = { outcome: 'failed' | 'undone' | 'stuck'; undo?: UndoReport; undoneSteps?: string[] };

/** `kept` is why the release stays, where another release is the cause. */
export type Settling = { mayUndo: boolean; kept?: Failure };

/** Undoes a failed run where it can be, and records how it ended. `error` is what the failure came from. */
export async function settle(run: Run, failure: Failure, error: unknown, settling: Settling): Promise<Settled> {
  const { session, request } = run;
  const command = undoCommand(run);
  if (session.unfinished) return stuck(session.unfinished, command);
  const logger = run.logger(STEP);
  if (session.entries.length === 0) {
    // The write of the first intent failed, and may have landed all the same.
    if (session.revision && !logger.signal.aborted && !(error instanceof Unanswered))
      await session.fail('undone', failure, logger);
    return { outcome: 'failed' };
  }
  if (logger.signal.aborted) return { outcome: 'stuck', undo: { done: [], left: [failureOf(logger.signal.reason)] } };
  const kept = whyKept(run, settling.mayUndo) ?? settling.kept;
  if (kept) {
    const done = await session.undoTemporary(logger);
    await session.fail('stuck', failure, logger);
    return { outcome: 'stuck', undo: { done, left: [kept] } };
  }

  request.emit({ type: 'steps', title: '', names: [STEP] });
  request.emit({ type: 'started', step: STEP });
  const start = performance.now();
  const inDoubt = error instanceof Unanswered;
  const [{ done, left, written }, stillInGit] = await Promise.all([
    session.undo(failure, logger, inDoubt),
    failure.reason === 'Interrupted' || !request.values.source ? [] : commitsSinceLastGood(run, logger),
  ]);
  if (inDoubt)
    left.push({
      reason: failure.reason,
      step: failure.step,
      message: `${failure.message}, and may still carry it out`,
    });
  request.emit({
    type: 'ended',
    report: { name: STEP, status: left.length > 0 ? 'failed' : 'done', ms: Math.round(performance.now() - start) },
  });

  // The intent was recorded, but its change never landed.
  const isIdle = ({ step, builtIn }: Entry) => builtIn && builtInStep(step)?.roles.changes !== 'cluster';
  if (done.length === 0 && left.length === 0 && session.entries.every(isIdle)) return { outcome: 'failed' };
  const undoneSteps = session.entries.map(({ step }) => step).filter((name) => !left.some(({ step }) => step === name));
  const report = { done, left, stillInGit };
  if (!written && session.locked && request.intent.action !== 'restart')
    return { ...stuck(report, command), undoneSteps };
  return { outcome: left.length > 0 ? 'stuck' : 'undone', undo: report, undoneSteps };
}

/** An undo whose writes did not all go through. The record still holds them. */
function stuck({ done, left, stillInGit }: UndoReport, command: string): Settled {
  const withRemedy = left.map((one) => ({
    ...one,
    remedy: [one.remedy, `Then finish the undo with: ${command}`].filter(Boolean).join(' '),
  }));
  return { outcome: 'stuck', undo: { done, left: withRemedy, stillInGit } };
}

const undoCommand = ({ request }: Run) => `ship undo ${request.project.environment.name}`;

/** Why a run that has stopped is not undone. */
export function whyKept(run: Run, mayUndo: boolean): Failure | undefined {
  const { entries } = run.session;
  const { values, intent } = run.request;
  const command = undoCommand(run);
  if (run.runner.stopped?.error instanceof Unseen && values.applied)
    return {
      reason: 'Unchecked',
      message: 'ship could not look at the release, which may be good, so it stays as it is',
      remedy: `Deploy again to prove it, or take it back with: ${command}`,
    };
  const [irreversible] = irreversibleSteps(entries) ?? [];
  const remedy = `Deploy a fix, or go back all the same with: ${command}`;
  if (irreversible)
    return {
      reason: 'Irreversible',
      message: `the irreversible step ${irreversible} has run, so the release stays as it is`,
      remedy: `${remedy} --allow-irreversible`,
    };
  if (mayUndo || entries.every(({ temporary }) => temporary)) return undefined;
  if (intent.action === 'restart')
    return { reason: 'NoUndo', message: '--no-undo was given, so the restart stays as it is' };
  return { reason: 'NoUndo', message: '--no-undo was given, so the release stays as it is', remedy };
}

/** Undo reverts ship's commit, not the user's: the next deploy would carry these again. */
async function commitsSinceLastGood({ session, clients }: Run, logger: Logger) {
  const good = session.locked && currentRevision(session.locked.record);
  return good ? (await clients.read(logger).source()).commitsSince(good.source, MOST_COMMITS).catch(() => []) : [];
}
