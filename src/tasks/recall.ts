import { deliveryOf } from '../delivery/choose.js';
import { moveAliases } from '../image/aliases.js';
import { recallFromGit, recallFromRecord } from '../release/history.js';
import { type Failure, ShipError } from '../system/errors.js';
import { short } from '../system/sha.js';
import type { Task } from './context.js';
import type { Values } from './values.js';

type Outputs = Pick<Values, 'source' | 'images' | 'restores'> & Partial<Pick<Values, 'recorded'>>;

/** Starts `ship undo`: an earlier release takes the place of the checkout, whose state must not hold up an undo. */
export function recall(
  to: number | undefined,
): Task<Record<never, never>, { outputs: Outputs; refusal?: Failure }, Outputs> {
  return {
    name: 'recall',
    needs: [],
    gives: ['source', 'images', 'restores', 'recorded'],

    async plan(_inputs, context) {
      const delivery = await deliveryOf(context.project.environment);
      const { where, refusal } = await delivery.preflight(context);
      const {
        number,
        commit,
        dirty = false,
        images,
        objects,
      } = await (delivery.direct ? recallFromRecord : recallFromGit)(to, context);
      const outputs = {
        source: { head: commit, commit, dirty },
        images,
        restores: number,
        recorded: objects?.map((object) => ({ object })),
      };
      return {
        plan: { outputs, refusal },
        predicted: outputs,
        summary: [`release ${number} (${short(commit)})`, where].filter(Boolean).join(' to '),
        cautions: refusal && [`an undo would be refused: ${refusal.message}`],
      };
    },

    async run({ outputs, refusal }) {
      if (refusal) throw new ShipError(refusal);
      return outputs;
    },

    // An alias must not go on naming the release that was taken back.
    whenFinal: moveAliases,
  };
}
