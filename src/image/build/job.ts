import type { ImageConfig, Project } from '../../config/project.js';
import type { Voice } from '../../pipeline/task.js';
import type { Registries } from '../registry/registries.js';
import type { Repository } from '../registry/repository.js';

/** One image to build. `commit` is the one that its tag names. */
export type BuildJob = Voice & {
  project: Project;
  image: ImageConfig;
  tag: string;
  commit: string;
  registries: Registries;
  repository: Repository;
};

export const REVISION_LABEL = 'org.opencontainers.image.revision';
