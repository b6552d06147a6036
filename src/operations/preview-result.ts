import type { Capacity } from '../lint/capacity/figures.js';
import type { Comparison } from './compare.js';

/** What a reviewer is told beyond the dry run's result: `preview` in the JSON document. Holds no Secret's value. */
export type Preview = {
  release: string;
  namespace: string;
  /** `nothing` where neither could be read. */
  comparedWith: 'cluster' | 'base' | 'nothing';
  /** The base branch, and the commit at which this one left it. */
  base?: { ref: string; commit: string };
  images: ImageChange[];
  /** Since the running release. Packages are known only of an image that is built. */
  commits?: Comparison['commits'];
  packages?: Comparison['packages'];
  /** What this branch changes. */
  diffs: ObjectDiff[];
  /** What the deploy changes besides, because the cluster differs from the base branch. */
  drift: ObjectDiff[];
  restarts: Restart[];
  capacity: Capacity;
  /** The user's own steps, none of which was run. */
  userSteps: string[];
  /** What could not be found out, and why. */
  unchecked: string[];
};

/** `built` is given for an image of ship.yaml, where its registry could be asked. */
export type ImageChange = { from?: string; to: string; built?: boolean };

export type ObjectDiff = {
  action: 'create' | 'update' | 'delete';
  kind: string;
  namespace?: string;
  name: string;
  /** Unified. Empty for a deletion, and where only a checksum or ship's own marks change. */
  diff: string;
  /** It is deleted and made anew, as a Job is. */
  replaced?: boolean;
  /** Fields that are taken from other managers. */
  taken?: string[];
};

export type Restart = { object: string; causes: string[] };
