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

export const SOURCE_LABEL = 'org.opencontainers.image.source';
const REVISION_LABEL = 'org.opencontainers.image.revision';

export function labelsOf({ commit, sourceUrl }: { commit: string; sourceUrl?: string }): Record<string, string> {
  return { [REVISION_LABEL]: commit, ...(sourceUrl && { [SOURCE_LABEL]: sourceUrl }) };
}

/** A remote's web address: the same for a clone by SSH and one by HTTPS. Undefined for a remote on this machine. */
export function webAddress(remote = ''): string | undefined {
  const asUrl = remote.includes('://') ? remote : remote.replace(/^([^/:\\]{2,}):\/?/, 'ssh://$1/');
  const url = URL.canParse(asUrl) ? new URL(asUrl) : undefined;
  if (!url?.hostname || url.protocol === 'file:') return undefined;
  const origin = url.protocol.startsWith('http') ? url.origin : `https://${url.hostname.toLowerCase()}`;
  return origin + url.pathname.replace(/(\.git)?\/*$/, '');
}
