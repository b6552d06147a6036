import type { Call, PushCall } from '../system/logger.js';

/** Absolute paths. `always` counts even inside `exclude`. */
export type Paths = { include: string[]; exclude: string[]; always: string[] };

export type SourceState = {
  head: string;
  /** The newest commit that ship did not make: what is being released. */
  commit: string;
  /** Absent where HEAD is detached and the CI does not name one. */
  branch?: string;
  /** The remote's address, without any login. */
  url?: string;
};

export type CommitSummary = { sha: string; subject: string };

/** What the commit has and the checkout lacks. */
export type Missing = { path: string; cause: 'submodule' | 'lfs' | 'sparse' };

/** Paths from the root; a folder ends in a slash. `links` are all symbolic links, changed or not. */
export type Status = { modified: string[]; untracked: string[]; missing: Missing[]; links: string[] };

/** The checkout that `ship.yaml` is in. Nothing here changes it, not even its `.git` folder. */
export interface SourceRepository {
  /** Absolute, with links resolved. */
  readonly root: string;
  state(): Promise<SourceState>;
  /** Ignored files are not listed. */
  uncommitted(paths: Paths): Promise<Status>;
  /** For users' tasks: a hash of the uncommitted changes to tracked `paths`; undefined where there are none. */
  dirtyHash(paths: Paths): Promise<string | undefined>;
  /** What Git ignores, from the root. A folder ends in a slash, and stands for its files. */
  ignored(paths: Paths): Promise<string[]>;
  /** The newest commit, other than ship's, that changed `paths`. Not `exact` where a shallow clone could not be deepened. */
  lastChange(paths: Paths): Promise<{ sha: string; exact: boolean }>;
  /**
   * `lastChange`, and for as long as a change only edited `file` between blobs that are `isSame`, the one before it.
   * Newest first. `blob` is the file after such an edit.
   */
  sameContent(
    paths: Paths,
    file: string,
    isSame: (before: string, after: string) => Promise<boolean>,
  ): Promise<{ versions: { sha: string; blob?: string }[]; exact: boolean }>;
  /** By its id, or as `COMMIT:PATH`. Empty where there is none. */
  blob(id: string): Promise<Buffer>;
  /** When a commit was made, as `2024-05-01T12:00:00Z`. */
  dateOf(sha: string): Promise<string>;
  /** `lastChange` and the changes before it, newest first, from the history that is then at hand. */
  recentChanges(paths: Paths, most: number): Promise<string[]>;
  /** Whether `newer` strictly descends from `older`. Undefined where history that would tell cannot be had. */
  descends(newer: string, older: string): Promise<boolean | undefined>;
  /** The user's own commits after `since` up to HEAD, newest first, at most `most`. */
  commitsSince(since: string, most: number): Promise<CommitSummary[]>;
  /** The users' own commits that `newer` has and `older` lacks, newest first. Undefined where history cannot be had. */
  commitsBetween(older: string, newer: string, call?: Call): Promise<CommitSummary[] | undefined>;
  /** What ship's commit at HEAD, or the one that HEAD merges, says of itself. */
  ownHead(name?: ReleaseName): Promise<ShipCommit | undefined>;
  /**
   * A scratch copy of the merge base of HEAD and `base`, a commit or a branch (the remote's, where it has one).
   * Here `dir` stands for `root`.
   */
  checkoutOf(base: string, call?: Call): Promise<Checkout>;
}

/** What the trailers of one of ship's commits say. */
export type ShipCommit = {
  release: string;
  environment: string;
  /** After a squash that kept only the title this has 12 digits, and `images` is empty. */
  source: string;
  /** As `repository:tag@digest`, by image name. */
  images: Record<string, string>;
  /** Set on a revert. A release that was `interrupted` has not been shown to be bad. */
  reverts?: { sha: string; cause: UndoCause };
  /** Set where `ship undo` went back to the release of `source`. That is then what is deployed. */
  rollback?: true;
  /** A CI job makes the controller's source from each commit, so this one must not skip CI. */
  needsCi?: true;
  /** The release's steps that cannot be undone. */
  irreversible?: string[];
};

/** One release's share of a commit. Several may list a file. */
export type CommitPart = ShipCommit & { files: string[] };

export type ReleaseName = { release: string; environment: string };

/** A deploy or rollback on the branch. `time` is the commit's, in ISO 8601. */
export type PastCommit = ShipCommit & { sha: string; time: string; author: string; reverted: boolean };

export type UndoCause = 'failed' | 'interrupted' | 'requested';

/** Where the manifests are read from. */
export type Checkout = {
  /** Stands for the folder that the environment's `manifests` are relative to. */
  dir: string;
  /** The commit that the files are from, and the parent of ship's. */
  tip: string;
};

/** `path` is relative to `Checkout.dir`, with forward slashes. `before` is null for a new file. */
export type FileEdit = { path: string; before: string | null; after: string };

/** The branch of a release's pull request, with what the manifests' branch lacks of it. */
export type Proposal = {
  branch: string;
  /** Absent where there is no such branch. */
  tip?: string;
  own?: ShipCommit & { sha: string };
  /** The commits that someone else made, amended or rebased. */
  foreign: CommitSummary[];
};

/** What a pull request's body shows. A change is a line such as `update Deployment/api`. */
export type Review = { changes: string[]; diff: string };

export type Obstacle = { reason: string; message: string; remedy: string };

export type Proposed = { sha: string; url: string; action: 'created' | 'updated' | 'unchanged' };

/** `folder` is where `Checkout.dir` lies in the repository. `signs`: Git is set up to sign ship's commits. */
export type BranchLocation = {
  url: string;
  branch: string;
  folder: string;
  signs: boolean;
  defaultBranch(): Promise<string | undefined>;
};

/** The branch that holds an environment's manifests. */
export interface ManifestBranchReader {
  /** For messages: `origin/main`, or `main` where nothing is pushed. */
  describe(): Promise<string>;
  /** Undefined where nothing is pushed. */
  location(call?: Call): Promise<BranchLocation | undefined>;
  /** What would keep ship from committing here, such as a HEAD that the remote lacks. */
  obstacles(call?: Call): Promise<Obstacle[]>;
  /** The branch's tip as of now: the user's own folder where that is HEAD, otherwise a scratch copy. */
  checkout(call?: Call): Promise<Checkout>;
  /** This release's newest commit in `tip` that was not reverted. It may be left out where HEAD already has it. */
  deployed(tip: string, release: ReleaseName): Promise<(ShipCommit & { sha: string }) | undefined>;
  /** The branch's tip, asked for afresh. Undefined where there is no such branch. */
  tip(call?: Call): Promise<string | undefined>;
  /** This release's newest `most` deploys and rollbacks as of now, newest first. A revert only marks what it took back. */
  history(release: ReleaseName, most: number, call?: Call): Promise<PastCommit[]>;
  /** Whether `revision`, which is fetched if need be, is `sha` or descends from it. False for an unknown revision. */
  contains(revision: string, sha: string, call?: Call): Promise<boolean>;
  /** A scratch copy of any commit of the branch. */
  checkoutAt(sha: string, call?: Call): Promise<Checkout>;
  /** The users' own commits after `older` up to `newer`, newest first. `paths` are relative to `Checkout.dir`. */
  commitsBetween(older: string, newer: string, paths?: string[], call?: Call): Promise<CommitSummary[]>;
  /** The whole message that `prepare` would give a commit. */
  message(commit: ShipCommit, edits?: FileEdit[]): Promise<string>;
  /** As of now. */
  proposal(release: ReleaseName, call?: Call): Promise<Proposal>;
  /** The text that `setHold` left in the branch's repository, as of now. */
  hold(release: ReleaseName, call?: Call): Promise<string | undefined>;
}

export interface ManifestBranch extends ManifestBranchReader {
  /** Makes a commit of `edits` alone on top of `tip`, on no branch yet, so that its id can be recorded first. */
  prepare(tip: string, edits: FileEdit[], commit: ShipCommit | CommitPart[]): Promise<string>;
  /** Moves the branch to it, never by force, and brings the user's checkout along where that is safe. */
  publish(sha: string, call?: PushCall): Promise<'published' | 'tip-moved'>;
  /** Puts it in the release's pull request instead, if both branches are still as they were seen. */
  propose(sha: string, seen: Proposal, review: Review, call?: PushCall): Promise<Proposed | 'tip-moved'>;
  /** Without `text`, removes it. */
  setHold(release: ReleaseName, text: string | undefined, call?: Call): Promise<void>;
  /** Closes that pull request. Gives its address, where one was open. */
  withdraw(proposal: Proposal, call?: Call): Promise<string | undefined>;
  /**
   * Reverts it on the current tip. Safe to repeat. Undefined where it never reached the branch, or a later release has
   * replaced it. A revert that needs a pull request gets one, and throws `RevertProposed`. With `only`, just those
   * releases' parts of it.
   */
  revert(sha: string, cause: UndoCause, call?: PushCall & { only?: ReleaseName[] }): Promise<string | undefined>;
}
