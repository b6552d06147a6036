import { inPhase, isEphemeral } from '../kubernetes/objects/hooks.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { diffObjects } from '../manifests/diff.js';
import { groupBy } from '../system/data.js';
import { someOf } from '../system/quantities.js';
import type { Change } from './change.js';
import { inBatches, inWaves, type Turn } from './waves.js';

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
  return action === 'update' && (before || after) ? diffObjects(before, after) : '';
}

/** Each change on a line, with the diff under an update. Where there are hooks or waves, in the order of the writes. */
export function describeChanges(changes: readonly Change[]): string {
  const isOrdered =
    changes.some(({ hook }) => hook) || inWaves(changes).some(({ phase, wave }) => phase === 'sync' && wave !== 0);
  if (!isOrdered) return changes.flatMap((change) => linesOf(change)).join('\n');
  const written = inWaves(changes).flatMap((wave) =>
    inBatches(wave)
      .flat()
      .flatMap((change) => linesOf(change, turnOf(change, wave))),
  );
  const rest = changes
    .filter(({ object }) => !object)
    .flatMap((change) => linesOf(change, change.hook && `recorded for ${change.hook.events.join(', ')}`));
  return [...written, ...rest].join('\n');
}

function turnOf({ hook }: Change, { phase, wave }: Turn): string | undefined {
  if (!hook) return phase === 'sync' ? `wave ${wave}` : undefined;
  const events = (inPhase(hook, phase) ?? hook).events;
  const order = hook.wave === 0 ? '' : `, ${hook.tool === 'helm' ? 'weight' : 'wave'} ${hook.wave}`;
  const deleted = isEphemeral(hook) && hook.deleteOn.includes('succeeded') ? ', then deleted' : '';
  return `${events.join(', ')} hook${order}${deleted}`;
}

function linesOf(change: Change, turn?: string): string[] {
  const { action, first, hook, before } = change;
  const diff = diffOf(change).trimEnd();
  const remarks = [
    first?.includes('delete')
      ? !isEphemeral(hook) && 'replaced'
      : action === 'update' && !diff && (before || !hook) && "only ship's own marks",
    turn,
  ].filter(Boolean);
  const how = remarks.length > 0 ? ` (${remarks.join('; ')})` : '';
  const verb = hook?.life === 'task' && change.object ? 'run' : action;
  return [`${verb} ${nameOf(change)}${how}`, ...(change.notes ?? []), ...(diff ? [diff] : [])];
}
