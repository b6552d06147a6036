import type { ImageConfig, Project } from '../config/project.js';
import { UsageError } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import { fullRepository, type Image } from './image.js';
import { isTag } from './registry/formats.js';
import type { Registries } from './registry/repository.js';
import { together } from './together.js';

/** Points each alias at the release's image, unless it does already. */
export async function moveAliases(
  { images = [] }: { images?: Image[] },
  { project, registries, signal, warn }: Logger & { project: Project; registries: Registries },
): Promise<void> {
  const moves = project.images.flatMap((config) => {
    const { repository, digest } = images.find(({ name }) => name === config.name) ?? {};
    const aliases = aliasesOf(project, config);
    if (!repository || !digest || aliases.length === 0) return [];
    if (fullRepository(repository) === fullRepository(config.repository))
      return aliases.map((alias) => ({ repository: registries.repository(repository), digest, alias }));
    warn(`The aliases of ${config.name} stay where they are: this release's image is not in ${config.repository}.`);
    return [];
  });
  await together(moves, signal, async ({ repository, digest, alias }, signal) => {
    if ((await repository.find(alias, { signal }))?.descriptor.digest !== digest)
      await repository.tag(digest, alias, { signal });
  });
}

/** For a dry run. */
export function describeAliases(project: Project): string[] {
  return project.images.flatMap((image) =>
    aliasesOf(project, image).map((alias) => `would move ${image.repository}:${alias} once the release is final`),
  );
}

/** Refuses, before any change, what could only fail once the release is final. */
export function checkAliases(project: Project): void {
  const taken = new Set<string>();
  for (const image of project.images)
    for (const alias of aliasesOf(project, image)) {
      const reference = `${fullRepository(image.repository)}:${alias}`;
      const problem = taken.has(reference) ? 'is given twice' : !isTag(alias) && 'is no valid tag';
      taken.add(reference);
      if (problem)
        throw new UsageError({
          reason: 'InvalidTag',
          message: `The alias ${reference} ${problem}`,
          remedy: 'Give each image in a repository its own aliases, of letters, digits, "_", "." and "-".',
          file: project.file,
        });
    }
}

function aliasesOf(project: Project, { aliases }: ImageConfig): string[] {
  return aliases.map((alias) => alias.replaceAll('{env}', project.environment.name));
}
