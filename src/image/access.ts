import type { ImageConfig, Project } from '../config/project.js';
import { type Failure, UsageError } from '../system/errors.js';
import type { Call, Logger } from '../system/logger.js';
import { fullRepository, type Image } from './image.js';
import { checkSources } from './inputs.js';
import { parseReference } from './registry/address.js';
import { RegistryError } from './registry/errors.js';
import { isTag } from './registry/formats.js';
import type { Registries, RegistryReader } from './registry/repository.js';
import { checkSbomFile } from './sbom/attached.js';
import { together } from './together.js';

type AccessOptions = Call & {
  /** Whether this run builds. */
  push: boolean;
  /** Whether it signs. Default: the same as `push`. */
  sign?: boolean;
  /** Is told of a login that may not push. That is not thrown, because a preview needs only to read. */
  refuse?: (failure: Failure) => void;
  /** From `--image`. */
  images: Record<string, string>;
};

/** The checks that cost little and write nothing, so that a run fails before its first change. */
export async function checkImageAccess(
  project: Project,
  registries: RegistryReader,
  { push, sign = push, refuse, images, signal }: AccessOptions,
): Promise<void> {
  const own = project.images.filter(({ name }) => !Object.hasOwn(images, name));
  checkAliases(project);
  checkSbomFile(project);
  if (push) for (const image of own) checkSources(project, image);
  const given = Object.values(images).map(parseReference);
  const signer = sign ? checkSigner(project, { signal }) : undefined;
  // Opening a key is slow on purpose. A build goes on meanwhile, and waits for it before it writes a tag.
  if (push) signer?.catch(() => {});
  const repositories = [...new Set(own.map(({ repository }) => repository))].map((name) => registries.repository(name));
  const refused = (error: unknown) =>
    error instanceof RegistryError ? refuse?.(error.failure) : Promise.reject(error);
  await Promise.all([
    // The right to pull needs a look of its own only where the right to push is lacking.
    ...repositories.map((repository) =>
      push && refuse
        ? repository
            .checkAccess(true, { signal })
            .catch((error: unknown) => repository.checkAccess(false, { signal }).then(() => refused(error)))
        : repository.checkAccess(false, { signal }),
    ),
    ...given.map(({ repository, version }) => registries.repository(repository).manifest(version, { signal })),
    !push && signer,
  ]);
}

/** Fails where the project's images could not be signed. */
export async function checkSigner(project: Project, call: Call): Promise<void> {
  if (project.sign && project.images.length > 0)
    await (await import('./sign/signer.js')).openSigner(project, project.sign, call);
}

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
function checkAliases(project: Project): void {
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
