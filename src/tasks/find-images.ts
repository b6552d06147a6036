import { describeAliases, moveAliases } from '../image/access.js';
import { type Image, referenceOf } from '../image/image.js';
import { locateImages } from '../image/lookup.js';
import { ShipError } from '../system/errors.js';
import { count, someOf } from '../system/quantities.js';
import type { BuiltInTask } from './roles.js';
import type { Values } from './values.js';

/** Stands in for `build`: looks this commit's tags up in the registry. */
export const findImages: BuiltInTask<Pick<Values, 'source'>, Image[], Pick<Values, 'images'>> = {
  name: 'find-images',
  needs: ['source'],
  gives: ['images'],
  roles: { access: ['registry-read'], supplies: true },

  async plan(_inputs, context) {
    const located = await locateImages(context);
    for (const { refusal } of located) if (refusal) throw new ShipError(refusal);
    const images = located.map(({ image }) => image);
    const missing = images.filter(({ digest }) => !digest);
    if (missing.length)
      throw new ShipError({
        reason: 'ImageNotBuilt',
        message: `Not in the registry: ${someOf(missing.map(referenceOf))}. This pipeline does not build images`,
        remedy: `Run the build pipeline at this commit first, or pass --image ${missing[0]?.name}=REFERENCE.`,
      });
    const planned = { plan: images, predicted: { images } };
    if (images.length === 0) return { ...planned, skip: 'ship.yaml names no images' };
    return {
      ...planned,
      summary: `found ${count(images.length, 'image')}`,
      details: [
        ...images.map(referenceOf),
        ...(context.access.has('pods') ? describeAliases(context.project) : []),
      ].join('\n'),
    };
  },

  run: async (images) => ({ images }),
  whenFinal: moveAliases,
};
