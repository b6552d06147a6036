import type { LockedRelease } from '../../release/locked-release.js';
import { currentRevision, type Revision } from '../../release/record.js';
import { readRecordSecrets } from '../../release/record-secrets.js';
import { type Failure, failureOf, ShipError } from '../../system/errors.js';
import type { Json } from '../../system/json.js';
import { failed, type Intent } from './journal.js';
import { type Undoing, type Undone, undo } from './undo.js';

/** An undo that was asked for could not be finished. */
export class StillStuck extends ShipError {
  constructor(readonly undone: Undone) {
    super({ reason: 'UndoFailed', message: 'the release that failed could not be taken back whole' });
  }
}

type Recovering = Omit<Undoing, 'intents' | 'startedAt' | 'cause'> & {
  /** `ship undo` also takes back a failed release that was left as it was. */
  requested: boolean;
};

/**
 * Rolls back what a killed run left. Where that cannot be finished, a deploy still goes on:
 * refusing would keep the fix out, and a whole release is about to be applied over it.
 */
export async function recover(locked: LockedRelease, recovering: Recovering): Promise<void> {
  const { logger, requested } = recovering;
  const current = currentRevision(locked.record)?.number ?? 0;
  const isDue = ({ status, number, journal }: Revision) =>
    status === 'pending' || (requested && status === 'stuck' && number > current && journal.length > 0);

  for (const revision of locked.record.history.filter(isDue).reverse()) {
    const name = `release ${revision.number} by ${revision.by}`;
    const failure = revision.failure ?? { reason: 'Interrupted', message: 'the run was cut off' };
    const irreversible = revision.journal.find((entry) => entry.irreversible);
    if (irreversible && !requested) {
      logger.warn(`${name} was cut off after the irreversible step ${irreversible.step}, so it is not rolled back`);
      await locked.write(failed(revision, 'stuck', failure));
      continue;
    }
    if (irreversible) logger.warn(`what the irreversible step ${irreversible.step} did stays`);
    logger.progress(`rolling back ${name}`);
    const undone = await rollBack(locked, revision, failure, recovering);
    logger.signal.throwIfAborted();
    if (requested && !undone.written) throw new StillStuck(undone);
    const what = [...undone.done, ...undone.left.map(({ message }) => message)].map((line) => `\n  ${line}`).join('');
    logger.warn(
      `${name} ${revision.failure ? 'had failed' : 'was cut off'}, and is rolled back${undone.written ? '' : ' in part'}${what}`,
    );
    await locked.write(failed(revision, undone.written ? 'undone' : 'stuck', failure));
    locked.rolledBack = true;
  }
}

async function rollBack(
  { cluster, release }: LockedRelease,
  { journal, startedAt }: Revision,
  failure: Failure,
  recovering: Recovering,
): Promise<Undone> {
  let intents: Intent[];
  try {
    intents = await Promise.all(
      journal.map(async ({ saved, ...entry }) =>
        saved ? { ...entry, saved: (await readRecordSecrets(cluster, release, saved)) as Json } : entry,
      ),
    );
  } catch (error) {
    return { done: [], left: [failureOf(error)], written: false };
  }
  const cause = recovering.requested ? 'requested' : failure.reason === 'Interrupted' ? 'interrupted' : 'failed';
  return undo({ ...recovering, intents, startedAt, cause });
}
