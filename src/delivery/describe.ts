import { nameOf } from '../kubernetes/objects/object.js';
import { diffObjects } from '../manifests/diff.js';
import { groupBy } from '../system/data.js';
import { someOf } from '../system/quantities.js';
import type { Change } from './change.js';

const ACTIONS = ['create', 'update', 'delete'] as const;

/** As "1 to create, 2 to update, 32 unchanged". */
export function summarizeChanges(changes: readonly Change[], unchanged = 0): string {
  const byAction = groupBy(changes, ({ action }) => action);
  const parts = ACTIONS.flatMap((action) =>
    byAction.has(action) ? [`${byAction.get(action)?.length} to ${action}`] : [],
  );
  return [...parts, ...(unchanged > 0 || parts.length === 0 ? [`${unchanged} unchanged`] : [])].join(', ');
}

export function describeUnchecked(changes: readonly Change[]): string {
  const reasons = groupBy(
    changes.filter(({ unchecked }) => unchecked),
    ({ unchecked }) => unchecked,
  );
  return [...reasons]
    .map(([reason, group]) => `admission is unchecked (${reason}): ${someOf(group.map(nameOf))}`)
    .join('\n');
}

export function diffOf({ action, before, after }: Change): string {
  return action === 'update' ? diffObjects(before, after) : '';
}

/** Each change on a line, with the diff under an update. */
export function describeChanges(changes: readonly Change[]): string {
  return changes
    .flatMap((change) => {
      const diff = diffOf(change).trimEnd();
      const how = change.first?.includes('delete')
        ? ' (replaced)'
        : change.action === 'update' && !diff
          ? " (only ship's own marks)"
          : '';
      return [`${change.action} ${nameOf(change)}${how}`, ...(change.notes ?? []), ...(diff ? [diff] : [])];
    })
    .join('\n');
}
