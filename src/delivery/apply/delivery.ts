import { nameOf } from '../../kubernetes/objects/object.js';
import { follow } from '../../rollout/follow.js';
import type { Delivery } from '../delivery.js';
import { checkDirectAccess } from '../direct-access.js';
import { firstChecksumRule } from '../first-checksum.js';
import { followOptions } from '../follow-options.js';
import { followRestored } from '../follow-restored.js';
import { survey } from './diff.js';
import { type Reversal, reversalsOf, reverse } from './undo.js';
import { applyChanges } from './write.js';

/** Server-side apply. */
export const delivery: Delivery = {
  direct: true,
  prunes: true,
  preflight: checkDirectAccess,
  firstChecksum: firstChecksumRule,
  survey,
  handover: {
    async apply({ changes, standing }, context) {
      const reversals = reversalsOf(changes);
      if (reversals.length > 0) await context.save(reversals);
      for (const change of changes) for (const taken of change.taken ?? []) context.warn(`${nameOf(change)} ${taken}`);
      return [...standing, ...(await applyChanges(await context.cluster(), changes, context))];
    },

    follow: async (subjects, context) => follow(await context.cluster(), subjects, followOptions(context)),

    undo: (saved, context) => reverse(saved as Reversal[], context),

    async followUndo(saved, context, failedSince) {
      const restored = (saved as Reversal[][])
        .flat()
        .flatMap(({ hash: _hash, restore, ...ref }) => (restore ? [ref] : []));
      return followRestored(restored, failedSince, context);
    },
  },
};
