import type { Change } from '../delivery/change.js';
import type { SourceState } from '../git/repositories.js';
import type { Image } from '../image/image.js';
import type { Finding } from '../lint/finding.js';
import type { Edits } from '../manifests/edits.js';
import type { Manifest } from '../manifests/manifest.js';
import type { InventoryItem } from '../release/record.js';
import type { Subject, Verdict } from '../rollout/verdict.js';

/** What the built-in steps give each other. A task names these in `needs` and `gives`. */
export type Values = {
  /** From `preflight`. A `dirty` release is never committed. */
  source: SourceState & { dirty: boolean };
  /** In `ship undo`: the number of the release to go back to, and its objects where the cluster holds the record. */
  restores: number;
  recorded: Manifest[];
  /** From `build`. */
  images: Image[];
  /** From `build`: the SLSA provenance of each image that this run built, by image name. */
  imageProvenance: Record<string, object>;
  /** From `sbom`: the digest of each image's list of packages, by image name. */
  sboms: Record<string, { digest?: string; packages?: number }>;
  /** From `sign`: the names of the images that are signed. */
  signed: string[];
  /** From `bump`. */
  edits: Edits;
  /** From `bump`: the release's objects, rendered with the edits. */
  manifests: Manifest[];
  /** From `validate`: what differs from the cluster. */
  changes: Change[];
  /** From `validate`. */
  findings: Finding[];
  /** From `validate`: the objects that already stand as wanted. */
  standing: Subject[];
  /** From `validate`: every object that the release will have. */
  inventory: InventoryItem[];
  /** From `commit`: the commit that ship made, or null. */
  commit: string | null;
  /** From `commit`: the address of the pull request that holds it, or null. The run ends there. */
  pullRequest: string | null;
  /** From `apply`: every object of the release, changed or not. */
  applied: Subject[];
  /** From `rollout`. */
  verdicts: Verdict[];
  /** From `rollout`: the addresses of the release's Ingresses and routes. */
  urls: string[];
  /** From `verify`: the checks that passed. */
  verified: string[];
};
