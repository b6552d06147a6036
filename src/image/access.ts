import type { Project } from '../config/project.js';
import type { Failure } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { checkAliases } from './aliases.js';
import { checkSources } from './inputs.js';
import { parseReference } from './registry/address.js';
import { RegistryError } from './registry/errors.js';
import type { RegistryReader } from './registry/repository.js';
import { checkSbomFile } from './sbom/formats.js';

export type AccessOptions = Call & {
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
    ...repositories.map((repository) => repository.checkAccess(false, { signal })),
    ...(push && refuse
      ? repositories.map((repository) => repository.checkAccess(true, { signal }).catch(refused))
      : []),
    ...given.map(({ repository, version }) => registries.repository(repository).manifest(version, { signal })),
    !push && signer,
  ]);
}

/** Fails where the project's images could not be signed. */
export async function checkSigner(project: Project, call: Call): Promise<void> {
  if (project.sign && project.images.length > 0)
    await (await import('./sign/signer.js')).openSigner(project, project.sign, call);
}
