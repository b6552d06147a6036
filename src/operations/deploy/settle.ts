import type { Emit } from '../../pipeline/events.js';
import { loggerOf } from '../../pipeline/events.js';
import { currentRevision } from '../../release/record.js';
import { type Failure, failureOf } from '../../system/errors.js';
import type { UndoReport } from '../result.js';
import type { Clients } from './clients.js';
import type { Journal } from './journal.js';
import type { DeployStep } from './steps.js';
import { COMMITTING, undo } from './undo.js';

const MOST_COMMITS = 5;

type Settling = {
  journal: Journal;
  clients: Clients;
  pipeline: readonly DeployStep[];
  emit: Emit;
  undo: boolean;
  /** The command that finishes an undo. */
  fix: string;
  /** Fires when the lock is lost. An interruption does not stop an undo. */
  signal: AbortSignal;
};

export type Settled = { outcome: 'failed' | 'undone' | 'stuck'; undo?: UndoReport; undoneSteps?: string[] };

/** Undoes a failed release where it can be, and records how it ended. */
export async function settleFailure(failure: Failure, settling: Settling): Promise<Settled> {
  const { journal, clients, pipeline, emit, signal } = settling;
  if (journal.intents.length === 0) return { outcome: 'failed' };
  if (signal.aborted) return { outcome: 'stuck', undo: { done: [], left: [failureOf(signal.reason)] } };
  const logger = loggerOf('undo', emit, signal);
  const record = (status: Parameters<Journal['fail']>[0]) =>
    journal
      .fail(status, failure)
      .catch((error: unknown) =>
        logger.warn(`the record could not be brought up to date: ${failureOf(error).message}`),
      );

  const kept = whyKept(settling);
  if (kept) {
    await record('stuck');
    return { outcome: 'stuck', undo: { done: [], left: [kept] } };
  }

  emit({ type: 'steps', title: '', names: ['undo'] });
  emit({ type: 'started', step: 'undo' });
  const start = performance.now();
  const cause = failure.reason === 'Interrupted' ? 'interrupted' : 'failed';
  const [{ done, left, written }, stillInGit] = await Promise.all([
    undo({ intents: journal.intents, startedAt: journal.revision?.startedAt, pipeline, cause, clients, logger }),
    cause === 'failed' ? commitsSinceLastGood(clients) : [],
  ]);
  await record(written ? 'undone' : 'pending');
  emit({
    type: 'ended',
    report: { name: 'undo', status: left.length > 0 ? 'failed' : 'done', ms: Math.round(performance.now() - start) },
  });

  // The intent was recorded, but its change never landed.
  if (done.length === 0 && left.length === 0 && journal.intents.every(({ step }) => COMMITTING.includes(step)))
    return { outcome: 'failed' };
  const undoneSteps = journal.intents.map(({ step }) => step).filter((name) => !left.some(({ step }) => step === name));
  const report = { done, left, stillInGit };
  if (!written && clients.locked) return { ...stuck(report, settling.fix), undoneSteps };
  return { outcome: left.length > 0 ? 'stuck' : 'undone', undo: report, undoneSteps };
}

/** An undo whose writes did not all go through. The record still holds them. */
export function stuck({ done, left, stillInGit }: UndoReport, fix: string): Settled {
  const withRemedy = left.map((one) => ({
    ...one,
    remedy: [one.remedy, `Then finish the undo with: ${fix}`].filter(Boolean).join(' '),
  }));
  return { outcome: 'stuck', undo: { done, left: withRemedy, stillInGit } };
}

function whyKept({ journal: { irreversible }, undo, fix }: Settling): Failure | undefined {
  const remedy = `Deploy a fix, or go back all the same with: ${fix}`;
  if (irreversible)
    return {
      reason: 'Irreversible',
      message: `the irreversible step ${irreversible.step} has run, so the release stays as it is`,
      remedy,
    };
  return undo ? undefined : { reason: 'NoUndo', message: '--no-undo was given, so the release stays as it is', remedy };
}

/** Undo reverts ship's commit, not the user's: the next deploy would carry these again. */
async function commitsSinceLastGood(clients: Clients) {
  const good = clients.locked && currentRevision(clients.locked.record);
  return good ? (await clients.source()).commitsSince(good.source, MOST_COMMITS).catch(() => []) : [];
}
