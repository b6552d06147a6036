import { keyOf, nameOf } from '../../kubernetes/objects/object.js';
import { groupBy } from '../../system/data.js';
import { refOfChange } from '../change.js';
import type { Delivery } from '../delivery.js';
import { type DirectTarget, directDelivery, followRestored } from '../direct.js';
import { findSwitches, untilSwitchable } from '../selectors.js';
import { diffWithCluster } from './diff.js';
import { type Reversal, reversalsOf, reverse } from './undo.js';
import { applyChanges } from './write.js';

/** Server-side apply. With `rollback`, the manifests are those of an earlier release. */
export function applyDelivery(target: DirectTarget, rollback: boolean): Delivery {
  return {
    ...directDelivery(target),
    diff: async (bumped) => diffWithCluster(bumped, rollback, { ...target, past: await target.past() }),

    async apply({ changes, standing }, save) {
      const reversals = reversalsOf(changes);
      if (reversals.length > 0) await save(reversals);
      for (const change of changes) for (const note of change.notes ?? []) target.warn(`${nameOf(change)} ${note}`);
      const switches = findSwitches(changes);
      const waiting = new Set(switches.map(({ service }) => service));
      const written = await applyChanges(
        target.cluster,
        changes.filter((change) => !waiting.has(change)),
        target,
      );
      for (const one of switches) {
        await untilSwitchable(one, written, target);
        written.push(...(await applyChanges(target.cluster, [one.service], target)));
      }
      return [...standing, ...written];
    },

    undo: (saved) => reverse((saved as Reversal[][]).flat(), target),

    waitForUndo(saved, failedSince) {
      const first = [...groupBy((saved as Reversal[][]).flat(), keyOf).values()].flatMap((writes) =>
        writes.slice(0, 1),
      );
      const restored = first.flatMap((write) => (write.restore ? [refOfChange(write)] : []));
      return followRestored(restored, failedSince, target);
    },
  };
}
