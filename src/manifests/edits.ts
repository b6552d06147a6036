import type { FileEdit } from '../git/repositories.js';
import type { HelmInput } from './helm-input.js';

/** What a bump would write. */
export type Edits = {
  /** The folder that the manifests were read from. */
  dir: string;
  /** The commit whose files those are, where the environment commits. */
  tip?: string;
  /** Empty where the environment does not commit. */
  files: FileEdit[];
  /** For `delivery: helm`. It holds the values, secret ones too. */
  installation?: HelmInput;
};
