import type { ImageConfig, Project } from '../../config/project.js';
import type { Call, Logger } from '../../system/logger.js';
import type { Past } from '../earlier.js';
import type { Registries } from '../registry/registries.js';
import type { Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';

/** One image to build. `commit` is the one that its tag names. */
export type BuildJob = Logger &
  Omit<Past, 'registries'> & {
    image: ImageConfig;
    tag: string;
    commit: string;
    sourceUrl?: string;
    registries: Registries;
    repository: Repository;
    /** Awaited before the tag is written: fails where the image could not be signed. */
    cleared(): Promise<unknown>;
  };

/** An image that the registry already has under its tag. */
export type BuiltImage = { project: Project; repository: RepositoryReader; tag: string; digest: string };

/** One way to make an image, given its settings. */
export interface Builder {
  /** Builds and pushes. Resolves to the digest, where the builder knows it. */
  build(job: BuildJob): Promise<string | undefined>;
  /** Fails where the tag has other content than a build would give it now. Only for a builder that can tell without building. */
  checkSame?(built: BuiltImage, call: Call): Promise<void>;
}
