import { type Hook, isEphemeral } from '../../kubernetes/objects/hooks.js';
import { keyOf, nameOf } from '../../kubernetes/objects/object.js';
import { groupBy } from '../../system/data.js';
import { failureOf, Unanswered } from '../../system/errors.js';
import { someOf } from '../../system/quantities.js';
import { type Change, refOfChange } from '../change.js';
import type { Delivery } from '../delivery.js';
import { type DirectTarget, directDelivery, followRestored } from '../direct.js';
import { diffWithCluster } from './diff.js';
import { hooksOn } from './hook-changes.js';
import { awaitLeftHooks, deleteByPolicy } from './hooks.js';
import { type Reversal, reversalsOf, reverse } from './undo.js';
import { applyInWaves } from './waves.js';

/** With `hook`, it notes a hook that was about to be made. */
type Saved = Reversal & { hook?: Hook['life'] };

/** Server-side apply. With `rollback`, the manifests are those of an earlier release. */
export function applyDelivery(target: DirectTarget, rollback: boolean): Delivery {
  return {
    ...directDelivery(target),
    diff: async (bumped) => diffWithCluster(bumped, rollback, { ...target, past: await target.past() }),

    async apply({ changes, standing, manifests }, save) {
      const reversals = reversalsOf(changes.filter(({ hook, restore }) => restore || !isEphemeral(hook)));
      if (reversals.length > 0) await save(reversals);
      for (const change of changes) for (const note of change.notes ?? []) target.warn(`${nameOf(change)} ${note}`);
      const saveHooks = (hooks: Change[]) => save(hooks.map((one) => ({ ...refOfChange(one), hook: one.hook?.life })));
      const objects = manifests.map(({ object }) => object);
      try {
        return [...standing, ...(await applyInWaves({ changes, standing, objects }, saveHooks, target))];
      } catch (error) {
        if (!rollback && !target.signal.aborted && !(error instanceof Unanswered))
          await hooksOn('failure', objects, target)
            .then((hooks) => applyInWaves({ changes: hooks }, saveHooks, target))
            .catch((other: unknown) => target.warn(failureOf(other).message));
        throw error;
      }
    },

    async undo(saved) {
      const all = (saved as Saved[][]).flat();
      const hooks = [...new Map(all.flatMap((one) => (one.hook ? [[keyOf(one), one]] : []))).values()];
      const tasks = hooks.filter(({ hook }) => hook === 'task');
      try {
        await awaitLeftHooks(tasks, target);
        await deleteByPolicy(hooks, true, target);
      } finally {
        // Without a hash a hook is not deleted there, but its pods do not count as users of what is.
        await reverse(all, target);
      }
      if (tasks.length > 0)
        target.warn(`an undo does not take back what a hook has done: ${someOf(tasks.map(nameOf))}`);
    },

    waitForUndo(saved, failedSince) {
      const first = [...groupBy((saved as Reversal[][]).flat(), keyOf).values()].flatMap((writes) =>
        writes.slice(0, 1),
      );
      const restored = first.flatMap((write) => (write.restore ? [refOfChange(write)] : []));
      return followRestored(restored, failedSince, target);
    },
  };
}
