import { keyOf, nameOf, refOf } from '../objects/object.js';
import type { Voice } from '../pipeline/task.js';
import type { Custody } from '../release/custody.js';
import { deleteObjects } from '../release/prune.js';
import { currentRevision } from '../release/record.js';
import type { Values } from '../tasks/values.js';
import { someOf } from '../text/quantities.js';
import type { Journal } from './journal.js';

export const hasChanged = ({ commit, changes = [] }: Partial<Values>) => Boolean(commit) || changes.length > 0;

const obsoleteIn = (changes: Values['changes']) =>
  changes.flatMap(({ action, before }) => (action === 'delete' && before ? [before] : []));

/** Writes the release into the history as final. A run that changed nothing writes nothing. */
export async function recordSuccess(
  custody: Custody,
  journal: Journal,
  values: Partial<Values>,
  prunes: boolean,
): Promise<void> {
  const { record } = custody;
  const { inventory = record.inventory, changes = [], verdicts } = values;
  const last = record.history.findLast(({ status }) => status !== 'undone' && status !== 'pending');
  const status = verdicts ? 'deployed' : 'applied';
  const isNews =
    hasChanged(values) || !currentRevision(record) || (last?.status !== 'deployed' && last?.status !== status);
  if (isNews) {
    const obsolete = prunes ? obsoleteIn(changes).map(refOf) : [];
    return journal.succeed(status, [...inventory, ...obsolete]);
  }
  const ran = (items: typeof inventory) =>
    items
      .flatMap((item) => (item.ran ? [keyOf(item) + item.ran] : []))
      .sort()
      .join();
  if (journal.revision) await journal.drop(inventory);
  else if (ran(inventory) !== ran(record.inventory)) await custody.writeInventory(inventory);
}

/** Deletes what the release no longer has. Each stays in the inventory until it is gone, in case this run is killed. */
export async function prune(
  custody: Custody,
  { changes = [], inventory = [] }: Partial<Values>,
  voice: Voice,
): Promise<void> {
  const obsolete = obsoleteIn(changes);
  if (obsolete.length === 0) return;
  voice.progress(`pruning ${someOf(obsolete.map(nameOf))}`);
  await deleteObjects(custody.cluster, obsolete, voice);
  await custody.writeInventory(inventory);
}
