import type { Project } from '../config/project.js';
import type { Call } from '../process/call.js';
import { checkSources } from './build/sources.js';
import { parseReference } from './registry/address.js';
import type { RegistryReader } from './registry/registries.js';

export type AccessOptions = Call & {
  /** Whether this run builds. */
  push: boolean;
  /** Whether it signs. Default: the same as `push`. */
  sign?: boolean;
  /** From `--image`. */
  images: Record<string, string>;
};

/** The checks that cost little and write nothing, so that a run fails before its first change. */
export async function checkImageAccess(
  project: Project,
  registries: RegistryReader,
  { push, sign = push, images, signal }: AccessOptions,
): Promise<void> {
  const own = project.images.filter(({ name }) => !Object.hasOwn(images, name));
  if (push) for (const image of own) checkSources(project, image);
  const given = Object.values(images).map(parseReference);
  const key = sign && project.images.length > 0 && project.sign?.key;
  const repositories = [...new Set(own.map(({ repository }) => repository))].map((name) => registries.repository(name));
  await Promise.all([
    ...repositories.map((repository) => repository.checkAccess(push, { signal })),
    ...given.map(({ repository, version }) => registries.repository(repository).manifest(version, { signal })),
    key && import('./sign/keys.js').then(({ loadKey }) => loadKey(key, project.dir)),
  ]);
}
