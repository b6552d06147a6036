import type { Project } from '../config/project.js';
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
    insecureRegistries: project.insecureRegistries,
    images: project.images.flatMap(({ name, match, bump }) =>
      images.filter((image) => image.name === name).map((image) => ({ ...image, match, bump })),
    ),
  };
}
