import type { ImageConfig, Project } from '../config/project.js';
import type { SourceRepository } from '../git/repositories.js';
import { ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { memoizeWeakly, SharedWork } from '../system/once.js';
import { inputsOf, tagOf } from './inputs.js';
import type { RegistryReader } from './registry/repository.js';

export type ImageSources = Call & { project: Project; registries: RegistryReader; source(): Promise<SourceRepository> };

// One push may hold several commits, of which CI builds only the last.
const COMMITS = 8;

const searchFor = memoizeWeakly((_image: ImageConfig) => new SharedWork<string[]>());

/** The digests built from the latest commits to an image, newest first. They stand in for the cache on a new runner. */
export function earlierImages(
  image: ImageConfig,
  { project, registries, source, signal }: ImageSources,
): Promise<string[]> {
  return searchFor(image).get('', { signal }, async () => {
    const git = await source();
    const commits = await git.recentChanges(inputsOf(project, image, git.root), COMMITS);
    const repository = registries.repository(image.repository);
    const built = commits.map((sha) => ifAvailable(repository.find(tagOf(image, sha), { signal })));
    return (await Promise.all(built)).flatMap((stored) => stored?.descriptor.digest ?? []);
  });
}

/** For what only saves time: an old image that is damaged or half deleted must not fail a new one. */
export function ifAvailable<Value>(work: Promise<Value>): Promise<Value | undefined> {
  return work.catch((error: unknown) => (error instanceof ShipError ? undefined : Promise.reject(error)));
}
