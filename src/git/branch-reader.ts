import { posix, resolve } from 'node:path';
import type { GitConfig } from '../config/project.js';
import { ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { proposalBranch } from './branch-name.js';
import type { Destination } from './destination.js';
import { DETACHED } from './errors.js';
import type { Git } from './git.js';
import type { History } from './history.js';
import { readHoldRef } from './hold-ref.js';
import { addressOf } from './hosting/servers.js';
import { type Commit, readBetween, readReleases, summaryOf } from './log.js';
import { formatMessage } from './message.js';
import { defaultBranchOf, remoteTip } from './remote.js';
import type {
  BranchLocation,
  Checkout,
  CommitSummary,
  FileEdit,
  ManifestBranchReader,
  Obstacle,
  PastCommit,
  Proposal,
  ReleaseName,
  ShipCommit,
} from './repositories.js';
import type { Settings } from './settings.js';
import { isOn, setting } from './settings.js';

/** The repository that holds the manifests. Commits are written with `git`. */
export type Repository = { git: Git; settings: Settings; history: History };

/** Reads a branch from scratch copies, with `manifests` relative to its root. */
export class BranchReader implements ManifestBranchReader {
  constructor(
    protected readonly repository: Repository,
    protected readonly config: GitConfig,
    /** Absent where nothing names the branch to push to. */
    protected readonly destination: Destination | undefined,
  ) {}

  async describe(): Promise<string> {
    return this.destination?.name ?? 'a detached HEAD';
  }

  async location(call?: Call): Promise<BranchLocation | undefined> {
    const { git, settings } = this.repository;
    const remote = this.destination?.remote;
    return (
      remote && {
        url: remote.url,
        branch: await remote.branch(call),
        folder: this.folder(),
        signs: isOn(setting(settings, 'commit.gpgsign')),
        defaultBranch: () => defaultBranchOf(git, remote, call),
      }
    );
  }

  async message(commit: ShipCommit, edits: FileEdit[] = []): Promise<string> {
    const files = edits.map(({ path }) => posix.join(this.folder(), path));
    return formatMessage(commit, { skipCi: this.skipsCi(), files });
  }

  async obstacles(call?: Call): Promise<Obstacle[]> {
    if (!this.destination) return [DETACHED];
    const [tip, host] = await Promise.all([this.tip(call), this.config.pullRequest ? this.host() : undefined]);
    return [await this.obstacleAt(tip, call), host?.tokenMissing].filter((found) => found !== undefined);
  }

  async checkout(call?: Call): Promise<Checkout> {
    return this.checkoutAt(await this.had(this.tip(call)), call);
  }

  async deployed(tip: string, release: ReleaseName): Promise<PastCommit | undefined> {
    const wanted = { most: 1, counts: ({ reverted }: PastCommit) => !reverted };
    return (await this.had(readReleases(this.repository.history, tip, release, wanted)))[0];
  }

  async tip(call?: Call): Promise<string | undefined> {
    return this.target().tip(call);
  }

  async history(release: ReleaseName, most: number, call?: Call): Promise<PastCommit[]> {
    const { history } = this.repository;
    const tip = await this.tip(call);
    if (!tip) return [];
    return this.had(readReleases(history, await this.had(history.obtain(tip, call)), release, { ...call, most }));
  }

  async contains(revision: string, sha: string, call?: Call): Promise<boolean> {
    return (await this.repository.history.contains(revision, sha, call)) ?? false;
  }

  async checkoutAt(sha: string, call?: Call): Promise<Checkout> {
    const tip = await this.had(this.repository.history.obtain(sha, call));
    return { dir: resolve(await this.repository.history.copyOf(tip, call), this.folder()), tip };
  }

  async commitsBetween(older: string, newer: string, paths: string[] = [], call?: Call): Promise<CommitSummary[]> {
    const pathspecs = paths.map((path) => `:(literal)${posix.join(this.folder(), path)}`);
    const commits = await this.had(readBetween(this.repository.history, older, newer, { ...call, pathspecs }));
    return commits.filter(({ ship, parents }) => !ship && parents.length < 2).map(summaryOf);
  }

  async proposal(name: ReleaseName & Pick<ShipCommit, 'reverts'>, call?: Call): Promise<Proposal> {
    const branch = proposalBranch(name);
    const tip = await remoteTip(this.repository.git, this.remote().name, `refs/heads/${branch}`, call);
    if (!tip) return { branch, foreign: [] };
    const commits = await this.between(await this.had(this.tip(call)), tip, call);
    const isOwn = ({ ship }: Commit) => ship?.release === name.release && ship.environment === name.environment;
    const own = commits.find(isOwn);
    const foreign = commits.filter((commit) => commit !== own || commit.rewritten).map(summaryOf);
    return { branch, tip, own: own?.ship && { ...own.ship, sha: own.sha }, foreign };
  }

  async hold(name: ReleaseName, call?: Call): Promise<string | undefined> {
    return this.destination && readHoldRef({ ...this.repository, remote: this.destination.remote }, name, call);
  }

  /** The folder that `manifests` are relative to, from the root. */
  protected folder(): string {
    return '';
  }

  protected skipsCi(): boolean {
    return false;
  }

  /** What keeps ship from committing on this tip. */
  protected async obstacleAt(_tip: string | undefined, _call?: Call): Promise<Obstacle | undefined> {
    return undefined;
  }

  protected async host(call?: Call) {
    const { openGitHost } = await import('./hosting/connect.js');
    return openGitHost(addressOf(this.remote().url, this.config, process.env), process.env, call);
  }

  protected target(): Destination {
    if (this.destination) return this.destination;
    throw new ShipError(DETACHED);
  }

  protected remote(): NonNullable<Destination['remote']> {
    const { remote, name } = this.target();
    if (remote) return remote;
    throw new ShipError({ reason: 'NoRemote', message: `${name} is not pushed, so it has no pull requests` });
  }

  protected async holds(tip: string | undefined, sha: string, call?: Call): Promise<boolean> {
    return tip !== undefined && this.had(this.repository.history.contains(tip, sha, call));
  }

  protected between(base: string, tip: string, call?: Call): Promise<Commit[]> {
    return this.had(readBetween(this.repository.history, base, tip, call));
  }

  /** For an answer that is undefined where history could not be fetched. */
  protected async had<Answer>(asked: Promise<Answer | undefined>): Promise<Answer> {
    const answer = await asked;
    if (answer === undefined)
      throw new ShipError({
        reason: 'HistoryUnavailable',
        message: `The history of ${await this.describe()} could not be fetched`,
        remedy: 'Check that `git fetch` works here, or use a clone with full history.',
      });
    return answer;
  }
}
