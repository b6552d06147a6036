import type { FileEdit } from '../git/repositories.js';

/** What a bump would write. */
export type Edits = {
  /** The folder that the manifests were read from. */
  dir: string;
  /** The commit whose files those are, where the environment commits. */
  tip?: string;
  files: FileEdit[];
};
