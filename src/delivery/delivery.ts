import type { Image } from '../image/image.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import type { Edits } from '../manifests/edits.js';
import type { Manifest } from '../manifests/manifest.js';
import type { Subject, Verdict } from '../rollout/verdict.js';
import type { Failure } from '../system/errors.js';
import type { Json } from '../system/json.js';
import type { Context, ReadContext } from '../tasks/run-context.js';
import type { Change, Diff } from './change.js';

/** How a release's objects reach the cluster. The steps from `preflight` to `rollout` are thin covers over this. */
export interface Delivery {
  /** Ship writes to the cluster, under a lock and with a record. Otherwise the push is the deploy. */
  readonly direct: boolean;
  /** Ship itself deletes what left the release, after `verify`. */
  readonly prunes: boolean;
  /** `where` names the target for the user. A `refusal` stops a deploy, but not a dry run. */
  preflight(context: ReadContext): Promise<{ where?: string; refusal?: Failure }>;
  /** The namespace and Helm release name that a controller renders with. Asks the cluster. */
  renderedAs?(context: Asking): Promise<{ namespace: string; release: string }>;
  /** Whether a workload that has no checksum gets one now. */
  firstChecksum(context: ReadContext): (workload: KubeObject, uses: KubeObject[]) => Promise<boolean>;
  survey(bumped: Bumped, context: ReadContext): Promise<Diff>;
  /** Absent where the commit is all. */
  readonly handover?: Handover;
}

export type Asking = Pick<ReadContext, 'project' | 'cluster'>;

/** In a dry run an image may have no digest: it is not built yet. */
export type Bumped = { manifests: Manifest[]; images: Image[]; edits: Edits };

/** `commit` is the one that this run made. Where there was nothing to commit, Git holds the release in `edits.tip`. */
export type Committed = Bumped & { source?: { commit: string }; commit?: string | null };

export type Release = Committed & { changes: Change[]; standing: Subject[] };

export interface Handover {
  /** Saves what `undo` needs, then starts the rollout. Resolves to every object to follow. */
  apply(release: Release, context: Context): Promise<Subject[]>;
  follow(subjects: Subject[], context: Context): Promise<Verdict[]>;
  undo(saved: Json, context: Context): Promise<void>;
  /** Follows the undo to its own verdict. `failedSince` is when the failed release began, in milliseconds. */
  followUndo(saved: Json[], context: Context, failedSince: number): Promise<Verdict[]>;
  /** Present where a controller applies the release from Git. */
  readonly controller?: Controller;
}

export interface Controller {
  name: string;
  /** Whether the release goes to another cluster than the one that ship asks. */
  isElsewhere(context: Asking): Promise<boolean>;
  /** Stands in for `apply` where another job committed: saves what `followUndo` needs. */
  takeUp(release: Committed, context: Context): Promise<void>;
  /** Stands in for `follow`: waits for the controller and the workloads, which only then are known. */
  deliver(release: Committed, context: Context): Promise<{ subjects: Subject[]; verdicts: Verdict[] }>;
  /** Runs the soak and the checks, unless a newer release has taken this one's place by their end. */
  verify<Value>(release: Committed, checks: () => Promise<Value>, context: Context): Promise<Value>;
  /** Rejects unless the release is up now, and passes its HTTP checks. Asks the controller for nothing. */
  prove(release: Committed, context: ReadContext): Promise<void>;
}
