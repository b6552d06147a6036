import type { ImageConfig } from '../../config/project.js';
import type { Logger } from '../../system/logger.js';
import type { Past } from '../earlier.js';
import type { Registries } from '../registry/registries.js';
import type { Repository } from '../registry/repository.js';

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
