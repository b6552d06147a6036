import type { Project } from '../config/project.js';
import { ShipError } from '../system/errors.js';
import { fullRepository, type Image } from './image.js';

/** What an SBOM or a signature is about. Several of a project's images may turn out to be one. */
export type Subject = { repository: string; digest?: string; names: string[] };

/** An image that `--image` takes from another repository is not the project's to vouch for, and is `leftOut`. */
export function subjectsOf(project: Project, images: Image[], leftOut: (why: string) => void): Subject[] {
  const own = new Set(project.images.map(({ repository }) => fullRepository(repository)));
  const subjects = new Map<string, Subject>();
  for (const { name, repository, digest } of images) {
    const key = `${fullRepository(repository)}@${digest ?? name}`;
    if (own.has(fullRepository(repository)))
      subjects.set(key, { repository, digest, names: [...(subjects.get(key)?.names ?? []), name] });
    else leftOut(`${name}: ${repository} is not a repository of this project.`);
  }
  return [...subjects.values()];
}

export function digestOf({ digest, names }: Subject): string {
  if (digest) return digest;
  throw new ShipError({
    reason: 'ImageNotBuilt',
    message: `The image ${names.join(', ')} has no digest`,
    remedy: 'Run the build step first.',
  });
}
