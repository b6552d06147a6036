import type { GitConfig } from '../config/project.js';
import { methodsOf } from '../system/data.js';
import { UsageError } from '../system/errors.js';
import { isBranchName } from './branch-name.js';
import { type Destination, localBranch, remoteBranch } from './destination.js';
import type { ManifestBranch, ManifestBranchReader } from './repositories.js';
import type { Source } from './source.js';
import { SourceBranch } from './source-branch.js';

export type BranchOptions = {
  source: Source;
  /** The folder that the environment's `manifests` are relative to. */
  dir: string;
  config: GitConfig;
  warn(message: string): void;
};

export async function openBranch({ source, dir, config, warn }: BranchOptions): Promise<ManifestBranch> {
  refuseUnusable(config);
  if (config.repository === undefined)
    return new SourceBranch(source, dir, config, destinationOf(source, config, warn));
  const { openConfigBranch } = await import('./config-repository.js');
  return openConfigBranch(source.clone, dir, { ...config, repository: config.repository });
}

/** For `plan`: the methods that write are not there at all. */
export function readOnlyBranch(branch: ManifestBranchReader): ManifestBranchReader {
  return methodsOf(branch, [
    'describe',
    'obstacles',
    'checkout',
    'deployed',
    'tip',
    'history',
    'contains',
    'checkoutAt',
    'commitsBetween',
    'message',
    'proposal',
  ]);
}

function destinationOf(source: Source, config: GitConfig, warn: BranchOptions['warn']): Destination | undefined {
  const { clone, remote } = source;
  if (config.pullRequest && !remote)
    throw new UsageError({
      reason: 'NoRemote',
      message: 'git.pullRequest is set, but the repository has no remote',
      remedy: 'Add one with `git remote add origin URL`, or remove git.pullRequest.',
    });
  if (!config.push || !remote) return localBranch(clone, clone.branch && (config.branch ?? clone.branch));
  const branch = config.branch ?? source.branch;
  return branch ? remoteBranch(clone, remote, branch, warn) : undefined;
}

function refuseUnusable({ push, repository, pullRequest, branch }: GitConfig): void {
  if (!push && (repository !== undefined || pullRequest))
    throw new UsageError({
      reason: 'InvalidConfig',
      message: `git.${pullRequest ? 'pullRequest' : 'repository'} needs a push, but git.push is false`,
      remedy: 'Remove git.push. To see the commit without making it, use --dry-run.',
    });
  if (branch !== undefined && !isBranchName(branch))
    throw new UsageError({
      reason: 'InvalidBranch',
      message: `git.branch ${JSON.stringify(branch)} is not a name that Git allows for a branch`,
      remedy: 'Name one branch, as in `git: { branch: main }`.',
    });
}
