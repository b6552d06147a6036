import type { LockedRelease } from './locked-release.js';
import { type InventoryItem, type Revision, wentThrough } from './record.js';
import { readRecordSecrets } from './record-secrets.js';

/** What a release has come to. `foundObjects`: it changed objects that were there before it. */
export type Final = { status: 'deployed' | 'applied'; foundObjects: boolean; inventory: InventoryItem[] };

/** The one write after which `revision` is no longer undone. */
export function storeFinal(locked: LockedRelease, revision: Revision, { status, foundObjects, inventory }: Final) {
  // A first release has no earlier one to go back to, so `ship undo` needs its own undo.
  const others = locked.record.history.filter(({ number }) => number !== revision.number);
  const isTakeover = foundObjects && others.every((one) => one.status === 'undone');
  const journal = isTakeover ? revision.journal.filter(({ builtIn }) => builtIn) : [];
  const earlier = others.map((one) => (wentThrough(one) ? { ...one, journal: [] } : one));
  return locked.store({ history: [...earlier, { ...revision, status, passed: undefined, journal }], inventory });
}

/** Makes final what a killed run had proven. */
export async function finishPassed(locked: LockedRelease, revision: Revision): Promise<void> {
  const final = await readRecordSecrets(locked.cluster, locked.release, revision.passed ?? []);
  await storeFinal(locked, revision, final as Final);
}
