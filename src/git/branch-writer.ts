import { resolve } from 'node:path';
import { pause } from '../system/abort.js';
import { failureOf, ShipError } from '../system/errors.js';
import type { Call, PushCall } from '../system/logger.js';
import { short } from '../system/quantities.js';
import { BranchReader } from './branch-reader.js';
import { notShips, outside } from './errors.js';
import { writeHoldRef } from './hold-ref.js';
import { readLog, releasesIn, revertsIn } from './log.js';
import { formatParts, isAbout, parseParts } from './message.js';
import { pathFromRoot } from './pathspecs.js';
import { type Draft, propose, type Site, withdraw } from './pull-requests.js';
import { ANSWER_MS } from './remote.js';
import type {
  CommitPart,
  FileEdit,
  ManifestBranch,
  Proposal,
  Proposed,
  ReleaseName,
  Review,
  ShipCommit,
  UndoCause,
} from './repositories.js';
import { revertEntries } from './revert.js';
import { type Entry, storeEdits, writeCommit } from './write-commit.js';

const REVERT_ATTEMPTS = 30;
const LONGEST_PAUSE_MS = 2000;
const SETTLE_MS = 250;

type Revert = CommitPart & Required<Pick<ShipCommit, 'reverts'>>;

/** Commits to a branch, straight or by pull request. */
export class BranchWriter extends BranchReader implements ManifestBranch {
  private readonly drafts = new Map<string, Draft>();

  async prepare(tip: string, edits: FileEdit[], commit: ShipCommit | CommitPart[]): Promise<string> {
    const root = await this.rootOf(tip);
    const fromRoot = (file: string) => {
      const path = pathFromRoot(root, resolve(root, this.folder(), file));
      if (!path) throw outside(file);
      return path;
    };
    const placed = edits.map((edit) => ({ ...edit, path: fromRoot(edit.path) }));
    const parts = (Array.isArray(commit) ? commit : [{ ...commit, files: edits.map(({ path }) => path) }]).map(
      (part) => ({ ...part, files: part.files.map(fromRoot) }),
    );
    await this.target().bring?.(tip);
    return this.write(tip, await storeEdits(this.storing(root), tip, placed), parts, this.skipsCi());
  }

  async publish(sha: string, call?: PushCall): Promise<'published' | 'tip-moved'> {
    const target = this.target();
    const parent =
      this.drafts.get(sha)?.parent ?? (await this.repository.git.text(['rev-parse', '--verify', `${sha}^`]));
    const error = await target.advance(parent, sha, call);
    if (error) {
      // Only the branch itself tells a refusal from a race, or from a success whose answer was lost.
      const look = () => target.tip({ signal: AbortSignal.timeout(call?.deadlineMs ?? ANSWER_MS) }).catch(() => parent);
      let tip = await look();
      // A racer may hold the server's lock on the branch, and not have moved it yet.
      if (tip === parent && error.failure.reason === 'PushRefused')
        tip = await pause(SETTLE_MS, call?.signal).then(look);
      if (tip === parent) throw error;
      if (!(await this.holds(tip, sha, call))) return this.moved(tip, parent, call);
    }
    await target.follow?.(sha, !error);
    return 'published';
  }

  async propose(sha: string, seen: Proposal, review: Review, call?: Call): Promise<Proposed | 'tip-moved'> {
    const draft = this.drafts.get(sha);
    if (!draft) throw notShips(sha);
    const [site, tip] = await Promise.all([this.site(call), this.tip(call)]);
    // What was merged meanwhile may be a newer release.
    if (tip !== draft.parent) return this.moved(tip, draft.parent, call);
    const [proposed] = await Promise.all([propose(site, draft, seen, review, call), this.target().remember?.(tip)]);
    return proposed;
  }

  async setHold(name: ReleaseName, text: string | undefined, call?: Call): Promise<void> {
    return writeHoldRef({ ...this.repository, remote: this.target().remote }, name, text, call);
  }

  async withdraw(proposal: Proposal, call?: Call): Promise<string | undefined> {
    return withdraw(await this.site(call), proposal);
  }

  async revert(sha: string, cause: UndoCause, call?: PushCall & { only?: ReleaseName[] }): Promise<string | undefined> {
    const target = this.target();
    const { history, git } = this.repository;
    for (let attempt = 0; attempt < REVERT_ATTEMPTS; attempt++) {
      const tip = await target.tip(call);
      if (!tip || !(await this.holds(await this.had(history.obtain(tip, call)), sha, call))) return undefined;
      const own = await this.ownCommit(sha, call);
      const since = await this.between(sha, tip, call);
      const revertOf = (part: ShipCommit) => revertsIn([...since, own], part).get(sha);
      const standing = own.parts.filter((part) => !revertOf(part));
      const asked = own.parts.filter((part) => call?.only?.some(isAbout(part)) ?? true);
      const due = standing.filter(
        (part) => asked.includes(part) && releasesIn(since, part).every(({ reverted }) => reverted),
      );
      const first = own.parts.find(isAbout(call?.only?.[0] ?? own.ship));
      if (due.length === 0) return first && revertOf(first);
      await target.bring?.(tip, call);
      // A file stays for as long as one release that it serves does.
      const kept = standing.flatMap((part) => (due.includes(part) ? [] : (part.files ?? [])));
      const wanted = (path: string) => due.some(({ files }) => files?.includes(path) ?? true) && !kept.includes(path);
      const entries = await revertEntries({ reader: (await history.view()).git, writer: git }, sha, tip, wanted);
      const needsCi = !own.subject.includes('[skip ci]') || undefined;
      const paths = entries.map(({ path }) => path);
      const parts = due.map((part) => {
        const files = paths.filter((path) => part.files?.includes(path) ?? true);
        return { ...part, files, needsCi, reverts: { sha, cause } };
      });
      const revert = await this.land(tip, entries, parts, call);
      if (revert !== 'tip-moved') return revert;
      await pause(Math.random() * Math.min(50 * 2 ** attempt, LONGEST_PAUSE_MS), call?.signal);
    }
    throw new ShipError({
      reason: 'BranchBusy',
      message: `${target.name} moved each time that ship tried to revert ${short(sha)}`,
      remedy: `Run \`git revert ${short(sha)}\` and push it.`,
    });
  }

  /** The root of the files that `checkout` gave for this tip. */
  protected rootOf(tip: string): Promise<string> {
    return this.repository.history.copyOf(tip);
  }

  /** Git where it finds the attributes of the files in `root`. */
  protected storing(root: string) {
    return this.repository.git.in(root).with({ GIT_WORK_TREE: root });
  }

  protected async moved(_tip: string | undefined, _parent: string, _call?: Call): Promise<'tip-moved'> {
    return 'tip-moved';
  }

  /** Pushes a revert, and where that may not be, opens its pull request. */
  private async land(tip: string, entries: Entry[], parts: Revert[], call?: Call) {
    const commit = parts[0] as Revert;
    let refusal: ShipError | undefined;
    if (!this.config.pullRequest) {
      try {
        const sha = await this.write(tip, entries, parts, this.skipsCi());
        return (await this.publish(sha, call)) === 'published' ? sha : 'tip-moved';
      } catch (error) {
        if (!(error instanceof ShipError) || !['PushRefused', 'PushFailed'].includes(error.failure.reason)) throw error;
        refusal = error;
      }
    }
    if (entries.length === 0) return undefined;
    const open = async () => {
      const [sha, seen] = await Promise.all([this.write(tip, entries, parts, false), this.proposal(commit, call)]);
      return this.propose(sha, seen, { changes: entries.map(({ path }) => `restore ${path}`), diff: '' }, call);
    };
    const proposed = await open().catch((error: unknown) => {
      if (!refusal) throw error;
      const remedy = `Run \`git revert ${short(commit.reverts.sha)}\`, and get that merged. Ship could not open a pull request for it: ${failureOf(error).message}.`;
      throw new ShipError({ ...refusal.failure, remedy });
    });
    if (proposed === 'tip-moved') return proposed;
    throw new ShipError({
      reason: 'RevertProposed',
      message: `${this.target().name} still holds commit ${short(commit.reverts.sha)}: its revert waits in ${proposed.url}`,
      remedy: 'Merge that pull request.',
    });
  }

  private async site(call?: Call): Promise<Site> {
    const { name, branch } = this.remote();
    return { ...this.repository, remote: name, base: await branch(call), host: await this.host(call) };
  }

  private async write(parent: string, entries: Entry[], parts: CommitPart[], skipCi: boolean): Promise<string> {
    const files = entries.map(({ path }) => path);
    const sha = await writeCommit(this.repository, parent, entries, formatParts(parts, skipCi));
    this.drafts.set(sha, { sha, parent, commit: parts[0] as CommitPart, files });
    return sha;
  }

  private async ownCommit(sha: string, call?: Call) {
    const [commit] = await this.had(
      this.repository.history.search(
        async (view) => (view.boundary.has(sha) ? undefined : readLog(view, ['--max-count=1', sha, '--'])),
        call,
      ),
    );
    // Its id was recorded when it was made, so the message is proof enough, whatever its files are called.
    const parts = parseParts(commit?.message ?? '');
    const [ship] = parts;
    if (!commit || !ship) throw notShips(sha);
    return { ...commit, ship, parts };
  }
}
