import type { ImageConfig, Project } from '../../config/project.js';
import type { Call, Logger } from '../../system/logger.js';
import type { ImageSources } from '../earlier.js';
import type { Registries, Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';

/** One image to build. `commit` is the one that its tag names. */
export type BuildJob = Logger &
  Omit<ImageSources, 'registries'> & {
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

/** Paths are absolute, with no link among their folders. A folder ends in a separator. */
export type Reads = {
  /** Whether the file, or anything in the folder, reaches the build. */
  takes(path: string): boolean;
  /** What the build reads by way of a symbolic link. Most links are copied as links. */
  through(link: string): string[];
};

/** One way to make an image, given its settings. */
export interface Builder {
  /** What it would take from the disk. */
  reads(project: Project): Promise<Reads>;
  /** Builds and pushes. Resolves to the digest, where the builder knows it. */
  build(job: BuildJob): Promise<string | undefined>;
  /** Fails where the tag has other content than a build would give it now. Only for a builder that can tell without building. */
  checkSame?(built: BuiltImage, call: Call): Promise<void>;
}
