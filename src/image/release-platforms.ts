import type { ImageConfig } from '../config/project.js';
import type { Call } from '../system/logger.js';
import { ifAvailable } from './earlier.js';
import { fullRepository, type Image, splitReference } from './image.js';
import { parsePlatform, platformImages, readSettings } from './platforms.js';
import type { Platform } from './registry/formats.js';
import type { RegistryReader } from './registry/repository.js';
import type { RepositoryReader } from './registry/repository-reader.js';

/** Tells what a container's image is built for: nothing for one that is not the release's, or cannot be read. */
export async function releasePlatforms(
  images: Image[],
  configs: ImageConfig[],
  registries: RegistryReader,
  call: Call,
): Promise<(reference: string) => Platform[]> {
  const read = async ({ name, repository, digest }: Image) => {
    if (digest) return (await ifAvailable(platformsOf(registries.repository(repository), digest, call))) ?? [];
    const build = configs.find((config) => config.name === name)?.build;
    return build && 'platforms' in build ? build.platforms.map(parsePlatform) : [];
  };
  const known = await Promise.all(images.map(async (image) => ({ ...image, platforms: await read(image) })));
  return (reference) => {
    const { repository, tag, digest } = splitReference(reference);
    const same = (image: Image) =>
      fullRepository(image.repository) === fullRepository(repository) &&
      (digest ? image.digest === digest : image.tag === tag);
    return known.find(same)?.platforms ?? [];
  };
}

async function platformsOf(repository: RepositoryReader, digest: string, call: Call): Promise<Platform[]> {
  const images = await platformImages(repository, digest, call);
  const settings = await Promise.all(images.map(({ config }) => readSettings(repository, config, call)));
  return settings.flatMap(({ os, architecture }) => (os && architecture ? { os, architecture } : []));
}
