import { join, posix, resolve, sep } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ShipError } from '../failure/error.js';
import type { Call } from '../process/call.js';
import { positionOf } from './clone.js';
import type { Destination } from './destination.js';
import { type Commit, isCut, readLog } from './log.js';
import { formatMessage, parseMessage } from './message.js';
import { pathFromRoot } from './pathspecs.js';
import { DETACHED, historyUnavailable, keptMoving, notShips, type Obstacle, outside, unpushed } from './refusals.js';
import { readReleases, releasesIn, revertsIn } from './releases.js';
import type {
  Checkout,
  CommitSummary,
  FileEdit,
  ManifestBranch,
  PastCommit,
  ReleaseName,
  ShipCommit,
  UndoCause,
} from './repositories.js';
import { revertEntries } from './revert-entries.js';
import type { Source } from './source.js';
import { storeEdits } from './store-edits.js';
import { type Entry, writeCommit } from './write-commit.js';

const REVERT_ATTEMPTS = 30;
const LONGEST_PAUSE_MS = 2000;

/** A branch of the repository that is being released. */
export class SourceBranch implements ManifestBranch {
  private readonly copied = new Set<string>();
  private readonly parents = new Map<string, string>();

  constructor(
    private readonly source: Source,
    private readonly dir: string,
    /** Absent where nothing names the branch to push to. */
    private readonly destination: Destination | undefined,
  ) {}

  async describe(): Promise<string> {
    return this.destination?.name ?? 'a detached HEAD';
  }

  async message(commit: ShipCommit): Promise<string> {
    return formatMessage(commit, { skipCi: this.destination?.pushes ?? true });
  }

  async obstacles(call?: Call): Promise<Obstacle[]> {
    if (!this.destination) return [DETACHED];
    const tip = await this.destination.tip(call);
    const { head } = this.source.clone;
    return (await this.holds(tip, head, call)) ? [] : [unpushed(head, this.destination.name)];
  }

  async checkout(call?: Call): Promise<Checkout> {
    const { clone } = this.source;
    const [tip, { head }] = await Promise.all([this.destination?.tip(call), positionOf(clone)]);
    // A HEAD that the branch lacks is never published, but its preview must show its own files.
    if (!tip || tip === head || !(await this.holds(tip, clone.head, call))) return { dir: this.dir, tip: head };
    this.copied.add(tip);
    return this.checkoutAt(tip, call);
  }

  async deployed(tip: string, release: ReleaseName): Promise<PastCommit | undefined> {
    return releasesIn(await this.between(this.source.clone.head, tip), release).find(({ reverted }) => !reverted);
  }

  async tip(call?: Call): Promise<string | undefined> {
    return this.target().tip(call);
  }

  async history(release: ReleaseName, most: number, call?: Call): Promise<PastCommit[]> {
    const tip = await this.tip(call);
    return tip ? readReleases(this.source.history, await this.obtain(tip, call), release, most, call) : [];
  }

  async contains(revision: string, sha: string, call?: Call): Promise<boolean> {
    return (await this.source.history.contains(revision, sha, call)) ?? false;
  }

  async checkoutAt(sha: string, call?: Call): Promise<Checkout> {
    const tip = await this.obtain(sha, call);
    return { dir: this.dirIn(await this.source.copies.of(tip, call)), tip };
  }

  async commitsBetween(older: string, newer: string, paths: string[] = [], call?: Call): Promise<CommitSummary[]> {
    const specs = paths.map((path) => `:(literal)${posix.join(this.dirIn('.').replaceAll(sep, '/'), path)}`);
    const commits = await this.between(await this.obtain(older, call), newer, call, specs);
    return commits.filter(({ ship }) => !ship).map(({ sha, subject }) => ({ sha, subject }));
  }

  async prepare(tip: string, edits: FileEdit[], commit: ShipCommit): Promise<string> {
    const root = this.copied.has(tip) ? await this.source.copies.of(tip) : this.source.root;
    const fromRoot = edits.map((edit) => {
      const path = pathFromRoot(root, resolve(this.dirIn(root), edit.path));
      if (!path) throw outside(edit.path);
      return { ...edit, path };
    });
    await this.target().bring(tip);
    return this.write(tip, await storeEdits(this.source.clone.git, tip, fromRoot), commit);
  }

  async publish(sha: string, call?: Call): Promise<'published' | 'tip-moved'> {
    const target = this.target();
    const { git, head } = this.source.clone;
    const parent = this.parents.get(sha) ?? (await git.text(['rev-parse', '--verify', `${sha}^`]));
    const error = await target.advance(parent, sha, call);
    if (error) {
      // Only the branch itself tells a refusal from a race, or from a success whose answer was lost.
      const tip = await target.tip(call).catch(() => parent);
      call?.signal?.throwIfAborted();
      if (tip === parent) throw error;
      if (!(await this.holds(tip, sha, call))) {
        if (parent !== head || (await this.holds(tip, head, call))) return 'tip-moved';
        throw new ShipError(unpushed(head, target.name));
      }
    }
    await target.follow(sha, !error);
    return 'published';
  }

  async revert(sha: string, cause: UndoCause, call?: Call): Promise<string | undefined> {
    const target = this.target();
    const { history, clone } = this.source;
    for (let attempt = 0; attempt < REVERT_ATTEMPTS; attempt++) {
      const tip = await target.tip(call);
      if (!tip || !(await this.holds(tip, sha, call))) return undefined;
      const earlier = revertsIn(await this.between(sha, tip, call)).get(sha);
      if (earlier) return earlier;
      const [commit] = await Promise.all([this.ownCommit(sha, call), target.bring(tip, call)]);
      const entries = await revertEntries({ reader: (await history.view()).git, writer: clone.git }, sha, tip);
      const revert = await this.write(tip, entries, { ...commit, reverts: { sha, cause } });
      if ((await this.publish(revert, call)) === 'published') return revert;
      await sleep(Math.random() * Math.min(50 * 2 ** attempt, LONGEST_PAUSE_MS), undefined, call);
    }
    throw keptMoving(sha, target.name);
  }

  private target(): Destination {
    if (this.destination) return this.destination;
    throw new ShipError(DETACHED);
  }

  private async write(parent: string, entries: Entry[], commit: ShipCommit): Promise<string> {
    const sha = await writeCommit(this.source.clone, parent, entries, await this.message(commit));
    this.parents.set(sha, parent);
    return sha;
  }

  private async holds(tip: string | undefined, sha: string, call?: Call): Promise<boolean> {
    const held = tip !== undefined && (await this.source.history.contains(tip, sha, call));
    if (held === undefined) throw historyUnavailable(await this.describe());
    return held;
  }

  /** The commits of `tip` that `base` lacks, newest first. */
  private async between(base: string, tip: string, call?: Call, specs: string[] = []): Promise<Commit[]> {
    if (tip === base) return [];
    const { history } = this.source;
    await history.obtain(tip, call);
    const commits = await history.search(async (view) => {
      const range = ['--topo-order', tip, `^${base}`];
      const found = await readLog(view, [...range, '--']);
      if (isCut(view, found)) return undefined;
      return specs.length > 0 ? readLog(view, [...range, '--no-merges', '--', ...specs]) : found;
    }, call);
    if (!commits) throw historyUnavailable(await this.describe());
    return commits;
  }

  private async ownCommit(sha: string, call?: Call): Promise<ShipCommit> {
    const commits = await this.source.history.search(
      async (view) => (view.boundary.has(sha) ? undefined : readLog(view, ['--max-count=1', sha, '--'])),
      call,
    );
    if (!commits) throw historyUnavailable(await this.describe());
    // Its id was recorded when it was made, so the message is proof enough, whatever its files are called.
    const ship = parseMessage(commits[0]?.message ?? '');
    if (!ship) throw notShips(sha);
    return ship;
  }

  private async obtain(sha: string, call?: Call): Promise<string> {
    const found = await this.source.history.obtain(sha, call);
    if (!found) throw historyUnavailable(await this.describe());
    return found;
  }

  private dirIn(root: string): string {
    const path = pathFromRoot(this.source.root, this.dir);
    if (path === undefined) throw outside(this.dir);
    return join(root, path);
  }
}
