import type { ImageConfig } from '../../config/project.js';
import { type Image, referenceOf } from '../../image/image.js';
import type { RegistryReader } from '../../image/registry/repository.js';
import { ShipError } from '../../system/errors.js';
import type { Logger } from '../../system/logger.js';

/** The project's images out of those that `from` verified, once the registry is seen to still hold them. */
export function promotedImages(
  verified: Image[],
  from: string,
  configs: ImageConfig[],
  { registries, signal, warn }: Logger & { registries: RegistryReader },
): Promise<Image[]> {
  const refuse = (message: string) =>
    new ShipError({ reason: 'NotPromotable', message, remedy: `Run ship deploy ${from} first.` });
  return Promise.all(
    configs.map(async ({ name }) => {
      const image = verified.find((one) => one.name === name);
      if (!image?.digest) throw refuse(`the release in ${from} names no digest for the image "${name}"`);
      const { repository, tag, digest } = image;
      const find = (version: string) => registries.repository(repository).find(version, { signal });
      if (tag && (await find(tag))?.descriptor.digest === digest) return image;
      if (!(await find(digest))) throw refuse(`${referenceOf(image)} is no longer in the registry`);
      // Some charts have a place only for the tag, and would run whatever that stands for now.
      if (tag) warn(`${repository}:${tag} no longer stands for ${digest}, so the digest is promoted alone`);
      return { name, repository, digest };
    }),
  );
}
