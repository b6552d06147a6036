import { checkOrderInGit } from '../delivery/gitops/superseded.js';
import { promotedImages } from '../delivery/promotion/images.js';
import { findVerified } from '../delivery/promotion/verified.js';
import { moveAliases } from '../image/aliases.js';
import { referenceOf } from '../image/image.js';
import type { Logger } from '../system/logger.js';
import { short } from '../system/sha.js';
import type { ReadContext, Task } from './context.js';
import type { Values } from './values.js';

/** In `ship promote`: the user's commit that the images were released from. It takes the place of the checkout's. */
export type Promoted = { promoted: { commit: string } };
type Outputs = Pick<Values, 'images'> & Promoted;

/** Starts `ship promote`. `from` gives the context of the environment to promote from. */
export function findRelease(from: (logger: Logger) => ReadContext): Task<Record<never, never>, Outputs, Outputs> {
  return {
    name: 'find-release',
    needs: [],
    gives: ['images', 'promoted'],

    async plan(_inputs, context) {
      const there = from(context);
      const { name } = there.project.environment;
      const { commit, images, proof } = await findVerified(there);
      await checkOrderInGit(commit, context);
      const outputs = { images: await promotedImages(images, name, context), promoted: { commit } };
      return {
        plan: outputs,
        predicted: outputs,
        summary: `${name} runs ${short(commit)} (${proof})`,
        details: outputs.images.map(referenceOf).join('\n'),
      };
    },

    run: async (outputs) => outputs,
    whenFinal: moveAliases,
  };
}
