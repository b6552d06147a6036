import { deleteObjects } from '../../delivery/prune.js';
import { keyOf, nameOf, refOf } from '../../kubernetes/objects/object.js';
import type { LockedRelease } from '../../release/locked-release.js';
import { currentRevision } from '../../release/record.js';
import type { Logger } from '../../system/logger.js';
import { someOf } from '../../system/quantities.js';
import type { Values } from '../../tasks/values.js';
import type { Journal } from './journal.js';

export const hasChanged = ({ commit, changes = [] }: Partial<Values>) => Boolean(commit) || changes.length > 0;

const obsoleteIn = (changes: Values['changes']) =>
  changes.flatMap(({ action, before }) => (action === 'delete' && before ? [before] : []));

/** Writes the release into the history as final. A run that changed nothing writes nothing. */
export async function recordSuccess(
  locked: LockedRelease,
  journal: Journal,
  values: Partial<Values>,
  prunes: boolean,
): Promise<void> {
  const { record } = locked;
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
  else if (ran(inventory) !== ran(record.inventory)) await locked.writeInventory(inventory);
}

/** Deletes what the release no longer has. Each stays in the inventory until it is gone, in case this run is killed. */
export async function prune(
  locked: LockedRelease,
  { changes = [], inventory = [] }: Partial<Values>,
  logger: Logger,
): Promise<void> {
  const obsolete = obsoleteIn(changes);
  if (obsolete.length === 0) return;
  logger.progress(`pruning ${someOf(obsolete.map(nameOf))}`);
  await deleteObjects(locked.cluster, obsolete, logger);
  await locked.writeInventory(inventory);
}
