import { ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { short } from '../system/quantities.js';
import { type Clone, positionOf } from './clone.js';
import type { GitResult } from './git.js';
import { fetchObjects, pushCommit, remoteTip, unreachable } from './remote.js';
import { urlOf } from './settings.js';

/** Where ship's commits go. */
export interface Destination {
  readonly name: string;
  /** Absent where nothing is pushed. `url` holds no login. */
  readonly remote?: { name: string; url: string; branch(call?: Call): Promise<string> };
  tip(call?: Call): Promise<string | undefined>;
  /** Puts `tip` into the clone, so that a commit can be made on it. */
  bring?(tip: string, call?: Call): Promise<void>;
  /** Moves the branch from `parent` to its child `sha`. Gives the error, which the caller must not take on trust. */
  advance(parent: string, sha: string, call?: Call): Promise<ShipError | undefined>;
  /** Brings the clone along once the branch holds `sha`. `answered` is whether `advance` said so. */
  follow?(sha: string, answered: boolean): Promise<void>;
  /** Keeps the history of `tip` for later runs. */
  remember?(tip: string): Promise<void>;
}

export const PROTECTED =
  'If the branch is protected, set `git: { pullRequest: true }` and ship opens a pull request. Or let this account push.';

export function remoteBranch(
  clone: Clone,
  remote: string,
  branch: string,
  warn: (message: string) => void,
): Destination {
  const { git } = clone;
  const name = `${remote}/${branch}`;
  const ref = `refs/heads/${branch}`;
  const pushed = new Set([clone.head]);
  return {
    name,
    remote: { name: remote, url: urlOf(clone.settings, remote) ?? remote, branch: async () => branch },
    tip: (call) => remoteTip(git, remote, ref, call),
    async bring(tip, call) {
      if (pushed.has(tip)) return;
      // No ref is written, so that runs which share a clone need no lock.
      const { code, logs } = await fetchObjects(git, ['--refmap=', remote, ref], call);
      if (code !== 0) throw unreachable(remote, logs);
    },
    async advance(parent, sha, call) {
      // The lease forces nothing, as `sha` is a child of `parent`. It stops a push that would carry other commits.
      const error = await pushCommit(git, { remote, ref, name, remedy: PROTECTED }, { from: parent, sha }, call);
      if (!error) pushed.add(sha);
      return error;
    },
    async follow(sha, answered) {
      // A push that is answered moves the remote-tracking ref itself.
      if (!answered) await fetchObjects(git, [remote, ref]);
      const now = await positionOf(clone);
      if (now.branch !== undefined && now.branch !== branch) return;
      if ((await fastForward(clone, sha)).code === 0) return;
      warn(`${name} has ship's commit ${short(sha)}, but your checkout could not safely follow: run \`git pull\`.`);
    },
  };
}

/** `branch` is absent for a detached HEAD, which then moves by itself. */
export function localBranch(clone: Clone, branch: string | undefined): Destination {
  const name = branch ?? 'HEAD';
  const ref = branch ? `refs/heads/${branch}` : 'HEAD';
  const tip = () => clone.git.idOf(ref);
  return {
    name,
    tip,
    async advance(parent, sha) {
      const failed = (logs?: string[]) =>
        new ShipError({
          reason: 'BranchNotMoved',
          message: `${name} could not be moved to ship's commit ${short(sha)}`,
          remedy: 'Commit or discard your changes to the files that Git names, then run again.',
          logs,
        });
      const [at, now] = await Promise.all([tip(), positionOf(clone)]);
      if (at !== parent) return failed();
      // Unlike update-ref, a fetch refuses a branch that another worktree has checked out.
      const moving = now.branch === branch ? fastForward(clone, sha) : fetchObjects(clone.git, ['.', `${sha}:${ref}`]);
      const { code, logs } = await moving;
      return code === 0 ? undefined : failed(logs);
    },
  };
}

/** Changes nothing where it would overwrite the user's work. Takes no signal: half of it is worse than either end. */
function fastForward({ git }: Clone, sha: string): Promise<GitResult> {
  const plain = ['--no-squash', '--no-autostash', '--no-overwrite-ignore', '--no-verify-signatures'];
  return git.attempt(['-c', 'maintenance.auto=false', 'merge', '--quiet', '--ff-only', ...plain, sha], {
    uninterrupted: true,
  });
}
