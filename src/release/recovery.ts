import type { UndoCause } from '../git/repositories.js';
import type { Json } from '../system/data.js';
import { type Failure, failureOf } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import { redact } from '../system/redact.js';
import type { LockedRelease } from './locked-release.js';
import { currentRevision, type JournalEntry, type Revision } from './record.js';
import { readRecordSecrets } from './record-secrets.js';

export type Entry = JournalEntry<Json>;

/** `written`: every write of the undo went through, whatever the verdict on the result. */
export type Undone = { done: string[]; left: Failure[]; written: boolean };

/** Takes entries back. Never throws: what it could not do is in `left`. */
export type Undo = (
  entries: readonly Entry[],
  of: { cause: UndoCause; startedAt?: string },
  logger: Logger,
) => Promise<Undone>;

export type Ended = 'undone' | 'stuck' | 'pending';

/** Stands in the record for a first release that `ship undo` takes back. */
export const REQUESTED = { reason: 'Requested', message: 'ship undo took it back' };

/**
 * Rolls back what a killed run left, and where that is `requested`, also a failed release that was left as it was.
 * Where that cannot be finished, a deploy still goes on: refusing would keep the fix out. An undo does not, and is
 * given what was left.
 */
export async function recover(
  locked: LockedRelease,
  undo: Undo,
  logger: Logger,
  { requested, except, kept }: { requested: boolean; except?: Revision; kept?: string },
): Promise<Undone | undefined> {
  const current = currentRevision(locked.record)?.number ?? 0;
  const isDue = ({ status, number, journal }: Revision) =>
    number !== except?.number &&
    (status === 'pending' || (requested && status === 'stuck' && number > current && journal.length > 0));

  for (const revision of locked.record.history.filter(isDue).reverse()) {
    const name = `${revision.restart ? 'a restart' : `release ${revision.number}`} by ${revision.by}`;
    const failure = revision.failure ?? { reason: 'Interrupted', message: 'the run was cut off' };
    const irreversible = revision.journal.find((entry) => entry.irreversible);
    const why = irreversible ? `after the irreversible step ${irreversible.step}` : kept;
    if (why && !requested && failure.reason !== REQUESTED.reason) {
      logger.warn(`${name} was cut off ${why}, so it is not rolled back`);
      await undoTemporary(await readJournal(locked, revision).catch(() => []), undo, logger);
      await recordFailure(locked, revision, 'stuck', failure);
      continue;
    }
    logger.progress(`rolling back ${name}`);
    const cause =
      requested || failure.reason === REQUESTED.reason
        ? 'requested'
        : failure.reason === 'Interrupted'
          ? 'interrupted'
          : 'failed';
    const undone = await readJournal(locked, revision).then(
      (entries) => undo(entries, { cause, startedAt: revision.startedAt }, logger),
      (error: unknown): Undone => ({ done: [], left: [failureOf(error)], written: false }),
    );
    if (requested && !undone.written && !revision.restart) return undone;
    if (!undone.written) logger.signal.throwIfAborted();
    const wasGood = failure.reason === REQUESTED.reason;
    const what = [...undone.done, ...undone.left.map(({ message }) => message)].map((line) => `\n  ${line}`).join('');
    logger.warn(
      `${name} ${wasGood ? 'was the first' : revision.failure ? 'had failed' : 'was cut off'}, and is rolled back${undone.written ? '' : ' in part'}${what}`,
    );
    await recordFailure(locked, revision, undone.written ? 'undone' : 'stuck', failure);
    locked.rolledBack = true;
    logger.signal.throwIfAborted();
    // No release follows that would prove it.
    if (wasGood && requested && undone.left.length > 0) return undone;
  }
  return undefined;
}

/** Takes back what must not outlast a run whose release stays. Resolves to what was done. */
export async function undoTemporary(entries: readonly Entry[], undo: Undo, logger: Logger): Promise<string[]> {
  const temporary = entries.filter((entry) => entry.temporary);
  if (temporary.length === 0) return [];
  const { done, left } = await undo(temporary, { cause: 'failed' }, logger);
  for (const { step, message } of left) logger.warn(`what the step ${step} made could not be removed: ${message}`);
  return done;
}

export function readJournal({ cluster, release }: LockedRelease, { journal }: Revision): Promise<Entry[]> {
  return Promise.all(
    journal.map(async ({ saved, ...entry }) => ({
      ...entry,
      saved: saved && ((await readRecordSecrets(cluster, release, saved)) as Json),
    })),
  );
}

/** The journal stays until its undo is through. */
export function recordFailure(
  locked: LockedRelease,
  revision: Revision,
  status: Ended,
  { step, reason, object, message }: Failure,
) {
  if (revision.restart && status !== 'pending')
    return locked.store({ history: locked.record.history.filter(({ number }) => number !== revision.number) });
  const failure = { step, reason, object, message: redact(message).slice(0, 1000) };
  const journal = status === 'undone' ? [] : revision.journal;
  return locked.write({ ...revision, status, failure, journal, passed: undefined, manifests: undefined });
}
