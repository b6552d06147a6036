import { keyOf, nameOf } from '../../kubernetes/objects/object.js';
import { groupBy } from '../../system/data.js';
import type { Delivery } from '../delivery.js';
import type { DirectTarget } from '../direct.js';
import { directDelivery, followRestored } from '../direct.js';
import { diffWithCluster } from './diff.js';
import type { Reversal } from './undo.js';
import { reversalsOf, reverse } from './undo.js';
import { applyChanges } from './write.js';

/** Server-side apply. */
export function applyDelivery(target: DirectTarget): Delivery {
  return {
    ...directDelivery(target),
    diff: async (bumped) => diffWithCluster(bumped, { ...target, past: await target.past() }),

    async apply({ changes, standing }, save) {
      const reversals = reversalsOf(changes);
      if (reversals.length > 0) await save(reversals);
      for (const change of changes) for (const taken of change.taken ?? []) target.warn(`${nameOf(change)} ${taken}`);
      return [...standing, ...(await applyChanges(target.cluster, changes, target))];
    },

    undo: (saved) => reverse((saved as Reversal[][]).flat(), target),

    waitForUndo(saved, failedSince) {
      const first = [...groupBy((saved as Reversal[][]).flat(), keyOf).values()].flatMap((writes) =>
        writes.slice(0, 1),
      );
      const restored = first.flatMap(({ hash: _hash, restore, ...ref }) => (restore ? [ref] : []));
      return followRestored(restored, failedSince, target);
    },
  };
}
