import type { Check } from '../config/project.js';
import type { Image } from '../image/image.js';
import type { BumpInput } from '../manifests/bump.js';
import type { Edits } from '../manifests/edits.js';
import type { Manifest } from '../manifests/manifest.js';
import type { Subject, Verdict } from '../rollout/verdict.js';
import type { Json } from '../system/data.js';
import type { Failure } from '../system/errors.js';
import type { Change, Diff } from './change.js';
import type { Rendering } from './rendering.js';

/** The half of a delivery that writes nothing. */
export interface DeliveryReader {
  /** Argo CD or Flux, where one of them applies the release from Git. */
  readonly controller?: string;
  /** What that controller does to the manifests. */
  readonly rendering?: Rendering;
  /** Whether the release goes to the cluster that ship asks. */
  readonly isHere: boolean;
  /** `where` names the target for the user. A `refusal` stops a deploy, but not a dry run. */
  preflight(run: { writes: boolean; checks: Check[] }): Promise<{ where?: string; refusal?: Failure }>;
  /** Whether a workload that has no checksum gets one now. */
  firstChecksum(): Promise<BumpInput['firstChecksum']>;
  diff(bumped: Bumped): Promise<Diff>;
}

/** How a release's objects reach the cluster. The steps from `validate` to `rollout` are thin covers over this. */
export interface Delivery extends DeliveryReader {
  /** Saves what `undo` needs, then starts the rollout. Resolves to every object to follow. */
  apply(release: Release, save: (saved: Json) => Promise<void>): Promise<Subject[]>;
  /** Under a controller, the objects that the verdicts are about are known only once it has applied them. */
  wait(applied: Subject[], release: Committed): Promise<{ subjects: Subject[]; verdicts: Verdict[] }>;
  /** Runs the soak and the checks, unless a newer release has taken this one's place by their end. */
  verify?<Value>(release: Committed, checks: () => Promise<Value>): Promise<Value>;
  /** Takes back all that one run saved, which is oldest first. */
  undo(saved: Json[]): Promise<void>;
  /** Follows the undo to its own verdict. `failedSince` is when the failed release began, in milliseconds. */
  waitForUndo(saved: Json[], failedSince: number): Promise<Verdict[]>;
}

/** In a dry run an image may have no digest: it is not built yet. */
export type Bumped = { manifests: Manifest[]; images: Image[]; edits: Edits };

/** `commit` is the one that this run made. Where there was nothing to commit, Git holds the release in `edits.tip`. */
export type Committed = Bumped & { source?: { commit: string }; commit?: string | null };

export type Release = Committed & { changes: Change[]; standing: Subject[] };
