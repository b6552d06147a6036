import type { GitConfig } from '../config/project.js';
import { methodsOf } from '../system/data.js';
import { ShipError, UsageError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { short } from '../system/quantities.js';
import { isBranchName } from './branch-name.js';
import { BranchWriter } from './branch-writer.js';
import { positionOf } from './clone.js';
import { type Destination, localBranch, remoteBranch } from './destination.js';
import { outside } from './errors.js';
import { releasesIn } from './log.js';
import { pathFromRoot } from './pathspecs.js';
import type {
  Checkout,
  ManifestBranch,
  ManifestBranchReader,
  Obstacle,
  PastCommit,
  ReleaseName,
} from './repositories.js';
import type { Source } from './source.js';

/** A branch of the repository that is being released. It must hold HEAD, and is read in place where it is at HEAD. */
class SourceBranch extends BranchWriter {
  private readonly copied = new Set<string>();

  constructor(
    private readonly source: Source,
    private readonly dir: string,
    config: GitConfig,
    destination: Destination | undefined,
  ) {
    const { clone, history } = source;
    super({ git: clone.git, settings: clone.settings, history }, config, destination);
  }

  override async checkout(call?: Call): Promise<Checkout> {
    const { clone } = this.source;
    const [tip, { head }] = await Promise.all([this.destination?.tip(call), positionOf(clone)]);
    // A HEAD that the branch lacks is never published, but its preview must show its own files.
    if (!tip || tip === head || !(await this.holds(tip, clone.head, call))) return { dir: this.dir, tip: head };
    this.copied.add(tip);
    return this.checkoutAt(tip, call);
  }

  override async deployed(tip: string, release: ReleaseName): Promise<PastCommit | undefined> {
    return releasesIn(await this.between(this.source.clone.head, tip), release).find(({ reverted }) => !reverted);
  }

  protected override folder(): string {
    const path = pathFromRoot(this.source.root, this.dir);
    if (path === undefined) throw outside(this.dir);
    return path;
  }

  /** A push would start the job that made it again. A pull request needs its checks. */
  protected override skipsCi(): boolean {
    return !this.config.pullRequest && (!this.destination || this.destination.remote !== undefined);
  }

  protected override async obstacleAt(tip: string | undefined, call?: Call): Promise<Obstacle | undefined> {
    const { head } = this.source.clone;
    if (await this.holds(tip, head, call)) return undefined;
    const branch = this.target().name;
    return {
      reason: 'UnpushedCommits',
      message: `HEAD (${short(head)}) is not on ${branch}, and ship adds no commit there but its own`,
      remedy: `Push or merge your commits to ${branch}, then run again.`,
    };
  }

  protected override async rootOf(tip: string): Promise<string> {
    return this.copied.has(tip) ? super.rootOf(tip) : this.source.root;
  }

  protected override storing() {
    return this.source.clone.git;
  }

  protected override async moved(tip: string | undefined, parent: string, call?: Call): Promise<'tip-moved'> {
    const obstacle = parent === this.source.clone.head && (await this.obstacleAt(tip, call));
    if (obstacle) throw new ShipError(obstacle);
    return 'tip-moved';
  }
}

type BranchOptions = {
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
    'location',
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
    'hold',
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
