import { type Failure, failureOf, ShipError } from '../failure/error.js';
import type { Json } from '../pipeline/task.js';
import type { Custody } from '../release/custody.js';
import { openParcel } from '../release/parcels.js';
import { currentRevision, type Revision } from '../release/record.js';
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
export async function recover(custody: Custody, recovering: Recovering): Promise<void> {
  const { voice, requested } = recovering;
  const current = currentRevision(custody.record)?.number ?? 0;
  const isDue = ({ status, number, journal }: Revision) =>
    status === 'pending' || (requested && status === 'stuck' && number > current && journal.length > 0);

  for (const revision of custody.record.history.filter(isDue).reverse()) {
    const name = `release ${revision.number} by ${revision.by}`;
    const failure = revision.failure ?? { reason: 'Interrupted', message: 'the run was cut off' };
    const irreversible = revision.journal.find((entry) => entry.irreversible);
    if (irreversible && !requested) {
      voice.warn(`${name} was cut off after the irreversible step ${irreversible.step}, so it is not rolled back`);
      await custody.write(failed(revision, 'stuck', failure));
      continue;
    }
    if (irreversible) voice.warn(`what the irreversible step ${irreversible.step} did stays`);
    voice.progress(`rolling back ${name}`);
    const undone = await rollBack(custody, revision, failure, recovering);
    voice.signal.throwIfAborted();
    if (requested && !undone.written) throw new StillStuck(undone);
    const what = [...undone.done, ...undone.left.map(({ message }) => message)].map((line) => `\n  ${line}`).join('');
    voice.warn(
      `${name} ${revision.failure ? 'had failed' : 'was cut off'}, and is rolled back${undone.written ? '' : ' in part'}${what}`,
    );
    await custody.write(failed(revision, undone.written ? 'undone' : 'stuck', failure));
    custody.rolledBack = true;
  }
}

async function rollBack(
  { cluster, release }: Custody,
  { journal, startedAt }: Revision,
  failure: Failure,
  recovering: Recovering,
): Promise<Undone> {
  let intents: Intent[];
  try {
    intents = await Promise.all(
      journal.map(async ({ saved, ...entry }) =>
        saved ? { ...entry, saved: (await openParcel(cluster, release, saved)) as Json } : entry,
      ),
    );
  } catch (error) {
    return { done: [], left: [failureOf(error)], written: false };
  }
  const cause = recovering.requested ? 'requested' : failure.reason === 'Interrupted' ? 'interrupted' : 'failed';
  return undo({ ...recovering, intents, startedAt, cause });
}
