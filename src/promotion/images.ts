import { ShipError } from '../failure/error.js';
import { type Image, referenceOf } from '../image/image.js';
import type { ReadContext } from '../release/context.js';

/** The project's images out of those that `from` verified, once the registry is seen to still hold them. */
export function promotedImages(verified: Image[], from: string, context: ReadContext): Promise<Image[]> {
  const refuse = (message: string) =>
    new ShipError({ reason: 'NotPromotable', message, remedy: `Run ship deploy ${from} first.` });
  return Promise.all(
    context.project.images.map(async ({ name, bump }) => {
      const image = verified.find((one) => one.name === name);
      if (!image?.digest) throw refuse(`the release in ${from} names no digest for the image "${name}"`);
      // Where the manifests get only the tag, it must still stand for the digest.
      const version = (bump && !bump.digest && image.tag) || image.digest;
      const found = await context.registries.repository(image.repository).find(version, context);
      if (found?.descriptor.digest === image.digest) return image;
      throw refuse(
        `${referenceOf(image)} ${found ? 'has lost its tag to another image' : 'is no longer in the registry'}`,
      );
    }),
  );
}
