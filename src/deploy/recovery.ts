import { failureOf } from '../failure/error.js';
import type { Json } from '../pipeline/task.js';
import type { Custody } from '../release/custody.js';
import { openParcel } from '../release/parcels.js';
import type { Revision } from '../release/record.js';
import { failed, type Intent } from './journal.js';
import { type Undoing, undo } from './undo.js';

export async function intentsOf({ cluster, release }: Custody, { journal }: Revision): Promise<Intent[]> {
  return Promise.all(
    journal.map(async ({ saved, ...entry }) =>
      saved ? { ...entry, saved: (await openParcel(cluster, release, saved)) as Json } : entry,
    ),
  );
}

/**
 * Rolls back what a killed run left. Where that cannot be finished, this run still goes on:
 * refusing would keep the fix out, and a whole release is about to be applied over it.
 */
export async function recover(custody: Custody, undoing: Omit<Undoing, 'intents' | 'cause'>): Promise<void> {
  const { voice } = undoing;
  for (const revision of custody.record.history.filter(({ status }) => status === 'pending').reverse()) {
    const name = `release ${revision.number} by ${revision.by}`;
    const failure = revision.failure ?? { reason: 'Interrupted', message: 'the run was cut off' };
    const irreversible = revision.journal.find((entry) => entry.irreversible);
    let written = false;
    if (irreversible)
      voice.warn(`${name} was cut off after the irreversible step ${irreversible.step}, so it is not rolled back`);
    else {
      voice.progress(`rolling back ${name}, which was cut off`);
      const undone = await intentsOf(custody, revision).then(
        (intents) => undo({ ...undoing, intents, cause: failure.reason === 'Interrupted' ? 'interrupted' : 'failed' }),
        (error: unknown) => ({ done: [], left: [failureOf(error)], written: false }),
      );
      voice.signal.throwIfAborted();
      written = undone.written;
      voice.warn(
        `${name} was cut off, and is rolled back${written ? '' : ' in part'}${undone.done.map((what) => `\n  ${what}`).join('')}`,
      );
      for (const { message } of undone.left) voice.warn(message);
    }
    await custody.write(failed(revision, written ? 'undone' : 'stuck', failure));
  }
}
