import { type Files, Repository } from '../../sandbox/repository.js';
import { scratch } from './sandbox.js';

export type { Files, Repository };

/** A scratch Git repository with a bare remote. `files`, if any, are committed and pushed. */
export function repository(files?: Files): Promise<Repository> {
  return Repository.create(scratch(), files);
}
