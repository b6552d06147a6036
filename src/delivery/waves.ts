import { inPhase, isEphemeral, SYNC_PHASES, type SyncPhase, waveOf } from '../kubernetes/objects/hooks.js';
import { isShared } from '../kubernetes/objects/ownership-labels.js';
import { groupBy } from '../system/data.js';
import type { Change } from './change.js';
import { comesBeforeWorkloads, inPhases } from './phases.js';

export type Turn = { phase: SyncPhase; wave: number };
export type Wave = Turn & { changes: Change[] };

/** The turn of an ordinary object without a sync wave. */
export const MAIN: Turn = { phase: 'sync', wave: 0 };
// Hooks of any weight may need the release's new namespaces and kinds.
const DEFINITIONS: Turn = { phase: 'pre', wave: Number.MIN_SAFE_INTEGER };

export const compareTurns = (a: Turn, b: Turn) =>
  SYNC_PHASES.indexOf(a.phase) - SYNC_PHASES.indexOf(b.phase) || a.wave - b.wave;

function turnsOf(change: Change): Turn[] {
  const { object, hook, action } = change;
  if (!object) return [];
  if (action === 'create' && isShared(change)) return [DEFINITIONS];
  if (!hook) return [{ phase: 'sync', wave: waveOf(object) }];
  return SYNC_PHASES.filter((phase) => inPhase(hook, phase))
    .slice(0, isEphemeral(hook) ? undefined : 1)
    .map((phase) => ({ phase, wave: hook.wave }));
}

/** The writes in the order in which they are made. A hook for before and after is in two waves. */
export function inWaves(changes: readonly Change[]): Wave[] {
  const turns = changes.flatMap((change) => turnsOf(change).map((turn) => ({ turn, change })));
  return [...groupBy(turns, ({ turn }) => `${turn.phase} ${turn.wave}`).values()]
    .map((group) => ({ ...(group[0]?.turn ?? MAIN), changes: group.map(({ change }) => change) }))
    .sort(compareTurns);
}

const isHelmTask = ({ hook }: Change) => hook?.tool === 'helm' && hook.life === 'task';

/** Argo CD starts a wave's tasks together. Helm runs its own one at a time, by name. */
export function inBatches({ changes }: Wave): Change[][] {
  const serial = changes.filter(isHelmTask).sort((a, b) => (a.name < b.name ? -1 : 1));
  const together = inPhases(changes.filter((change) => !isHelmTask(change))).flat();
  return [together, ...serial.map((task) => [task])].filter((batch) => batch.length > 0);
}

/** Whether it may be applied ahead of a pipeline's Job, which runs before any hook and any wait. */
export function isEarlyConfiguration(change: Change): boolean {
  const [turn] = turnsOf(change);
  return Boolean(turn && compareTurns(turn, MAIN) <= 0 && comesBeforeWorkloads(change) && !isEphemeral(change.hook));
}
