import type { GitConfig } from '../config/project.js';
import { UsageError } from '../failure/error.js';
import { isBranchName } from './branch-name.js';
import { openClone } from './clone.js';
import { type Destination, localBranch, remoteBranch } from './destination.js';
import type { ManifestBranch, ManifestBranchReader, SourceRepository } from './repositories.js';
import { Source } from './source.js';
import { SourceBranch } from './source-branch.js';

export type BranchOptions = {
  source: SourceRepository;
  /** The folder that the environment's `manifests` are relative to. */
  dir: string;
  config: GitConfig;
  warn(message: string): void;
};

export async function openBranch({ source, dir, config, warn }: BranchOptions): Promise<ManifestBranch> {
  refuseUnusable(config);
  const opened = source instanceof Source ? source : new Source(await openClone(source.root));
  return new SourceBranch(opened, dir, destinationOf(opened, config, warn));
}

/** For `plan`: the methods that write are not there at all. */
export function readOnlyBranch(branch: ManifestBranchReader): ManifestBranchReader {
  return {
    describe: () => branch.describe(),
    obstacles: (call) => branch.obstacles(call),
    checkout: (call) => branch.checkout(call),
    deployed: (tip, release) => branch.deployed(tip, release),
    tip: (call) => branch.tip(call),
    history: (release, most, call) => branch.history(release, most, call),
    contains: (revision, sha, call) => branch.contains(revision, sha, call),
    checkoutAt: (sha, call) => branch.checkoutAt(sha, call),
    commitsBetween: (older, newer, paths, call) => branch.commitsBetween(older, newer, paths, call),
    message: (commit) => branch.message(commit),
  };
}

function destinationOf(source: Source, config: GitConfig, warn: BranchOptions['warn']): Destination | undefined {
  const { clone, remote } = source;
  if (!config.push || !remote) return localBranch(clone, clone.branch && (config.branch ?? clone.branch));
  const branch = config.branch ?? source.branch;
  return branch ? remoteBranch(clone, remote, branch, warn) : undefined;
}

function refuseUnusable({ repository, pullRequest, branch }: GitConfig): void {
  const unsupported = (key: string, remedy: string) =>
    new UsageError({ reason: 'Unsupported', message: `git.${key} is not supported yet`, remedy });
  if (repository !== undefined)
    throw unsupported('repository', 'Remove it, and keep the manifests in the repository that holds ship.yaml.');
  if (pullRequest) throw unsupported('pullRequest', 'Remove it, and let ship push to the branch.');
  if (branch !== undefined && !isBranchName(branch))
    throw new UsageError({
      reason: 'InvalidBranch',
      message: `git.branch ${JSON.stringify(branch)} is not a name that Git allows for a branch`,
      remedy: 'Name one branch, as in `git: { branch: main }`.',
    });
}
