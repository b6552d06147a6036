import { resolve } from 'node:path';
import type { ImageConfig, Project } from '../config/project.js';
import type { SourceRepository } from '../git/repositories.js';
import type { Call } from '../system/logger.js';
import type { Image } from './image.js';
import { inputsOf } from './inputs.js';
import { parseReference } from './registry/address.js';
import type { RegistryReader } from './registry/registries.js';
import { tagOf } from './tag.js';

/** `image.digest` is absent where the tag is not in the registry. An image from `--image` has no `origin`. */
export type Located = { config: ImageConfig; image: Image; origin?: { tag: string; commit: string } };

type Surroundings = Call & {
  project: Project;
  options: { images: Record<string, string> };
  registries: RegistryReader;
  source(): Promise<SourceRepository>;
  warn(message: string): void;
};

/** Names each image of the project, and asks the registry for it. */
export function locateImages(context: Surroundings): Promise<Located[]> {
  const { project, registries, signal } = context;
  const given = new Map(Object.entries(context.options.images));
  return Promise.all(
    project.images.map(async (config) => {
      const { name, repository } = config;
      const reference = given.get(name);
      if (reference !== undefined) {
        const { version, ...named } = parseReference(reference);
        const { descriptor } = await registries.repository(named.repository).manifest(version, { signal });
        return { config, image: { name, ...named, digest: descriptor.digest } };
      }
      const source = await context.source();
      const inputs = inputsOf(project, config, source.root);
      const [{ sha, exact }, dirty, { untracked }] = await Promise.all([
        source.lastChange(inputs),
        source.dirtyHash(inputs),
        source.uncommitted(inputs),
      ]);
      if (!exact)
        context.warn(
          `The clone is too shallow to tell which commit last changed ${name}, so it is tagged with ` +
            `${sha.slice(0, 12)} and may be built again. Fetch more history to avoid that.`,
        );
      const tag = tagOf(config, sha, dirty);
      const found = await registries.repository(repository).find(tag, { signal });
      const recipe = untracked.filter((path) => inputs.always.includes(resolve(source.root, path)));
      if (found && recipe.length > 0)
        context.warn(
          `The tag ${tag} of ${name} exists and is reused, so it lacks any later edit to ${recipe.join(' or ')}. ` +
            'Commit that to build again.',
        );
      return {
        config,
        image: { name, repository, tag, digest: found?.descriptor.digest },
        origin: { tag, commit: sha },
      };
    }),
  );
}
