import { isDirect, type Project } from '../config/project.js';
import type { Image } from '../image/image.js';
import type { Surroundings } from './sources/source.js';

/** What `render` and `bump` take from ship.yaml. */
export function bumpInput(
  project: Project,
  images: readonly Image[],
  { signal, warn }: Pick<Surroundings, 'signal' | 'warn'>,
) {
  const { manifests: sources, release, delivery } = project.environment;
  return {
    ...{ sources, release, delivery, signal, warn },
    dir: project.dir,
    variables: variablesOf(project.environment),
    insecureRegistries: project.insecureRegistries,
    // With --image, an image may come from another repository than the one that the manifests name.
    images: project.images.flatMap(({ name, repository, match, bump }) =>
      images.filter((image) => image.name === name).map((image) => ({ ...image, match: [...match, repository], bump })),
    ),
  };
}

export const variablesOf = (environment: Project['environment']) =>
  isDirect(environment) ? (environment.variables ?? {}) : undefined;
