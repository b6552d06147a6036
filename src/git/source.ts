import { ShipError, UsageError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { memoize, once, SharedWork } from '../system/once.js';
import { ciBranch, isBranchName } from './branch-name.js';
import { type Clone, openClone, scratchRepository } from './clone.js';
import { History, type View } from './history.js';
import { isCut, isRangeExact, readBetween, readLog, readPastShip, summaryOf } from './log.js';
import { isAbout } from './message.js';
import { pathFromRoot, pathsFromRoot, pathspecs } from './pathspecs.js';
import { remoteTip } from './remote.js';
import type {
  Checkout,
  CommitSummary,
  Paths,
  ReleaseName,
  ShipCommit,
  SourceRepository,
  SourceState,
  Status,
} from './repositories.js';
import { sameContent } from './same-content.js';
import { isPartialClone, remoteOf, urlOf } from './settings.js';
import { StatusReader } from './status-reader.js';
import { hashFiles } from './uncommitted.js';

export async function openSource(dir: string): Promise<Source> {
  return new Source(await openClone(dir));
}

/** Answers for the HEAD that it was opened at, so that ship's own commit does not change a run's tags. */
export class Source implements SourceRepository {
  readonly root: string;
  readonly branch: string | undefined;
  readonly remote: string | undefined;
  readonly history: History;
  private readonly statuses: StatusReader;

  /** Ship's commits at HEAD, then the user's newest, as far as history reaches. */
  private readonly newest = once(async () => {
    const read = (view: View) => readPastShip(view, [this.clone.head, '--'], { spare: 8 });
    const found = await this.history.search(async (view) => {
      const commits = await read(view);
      return commits.at(-1)?.ship && isCut(view, commits) ? undefined : commits;
    });
    return found ?? read(await this.history.view());
  });

  constructor(readonly clone: Clone) {
    this.root = clone.root;
    this.statuses = new StatusReader(clone.root);
    this.branch = clone.branch ?? ciBranch(process.env);
    this.remote = remoteOf(clone.settings, this.branch);
    this.history = new History({
      // Merely reading a partial clone makes Git fetch into it.
      clone: isPartialClone(clone.settings) ? undefined : { git: clone.git, dir: clone.commonDir },
      scratch: once(() => scratchRepository(clone)),
      remote: this.remote,
      known: clone.head,
    });
  }

  async state(): Promise<SourceState> {
    const { head, settings } = this.clone;
    const last = (await this.newest()).at(-1);
    const url = this.remote && urlOf(settings, this.remote);
    const commit = last?.ship?.source ?? last?.sha ?? head;
    return { head, commit, branch: this.branch, url };
  }

  async ownHead(name?: ReleaseName): Promise<ShipCommit | undefined> {
    const [head] = await this.newest();
    if (name && head?.ship) return head.parts.find(isAbout(name));
    // GitHub's or GitLab's merge commit names the branch that it merges.
    if (!head || head.ship || !/\bship\/[^/\s]+\/\S/.test(head.subject)) return head?.ship;
    const found = await this.history.search(async (view) =>
      view.boundary.has(head.sha)
        ? undefined
        : readLog(view, ['--max-count=1', '--ignore-missing', `${head.sha}^2`, '--']),
    );
    return found?.[0]?.ship;
  }

  async uncommitted(paths: Paths): Promise<Status> {
    return this.statuses.read(pathsFromRoot(this.root, paths));
  }

  async dirtyHash(paths: Paths): Promise<string | undefined> {
    return hashFiles(this.root, (await this.uncommitted(paths)).modified);
  }

  ignored(paths: Paths): Promise<string[]> {
    const options = ['-z', '--others', '--ignored', '--exclude-standard', '--directory'];
    return this.clone.git.fields(['ls-files', ...options, '--', ...this.pathspecsOf(paths)]);
  }

  readonly lastChange = memoize(async (paths: Paths) => {
    const inputs = pathsFromRoot(this.root, paths);
    const selection = [this.clone.head, '--', ...pathspecs(inputs)];
    const found = await this.history.search(async (view) => {
      const commits = await readPastShip(view, selection, { neverEdited: inputs.always });
      const sha = commits.find(({ ship }) => !ship)?.sha;
      // At the boundary every path seems new, and a path that seems never to have changed may have beyond it.
      return isCut(view, commits) || (!sha && view.boundary.size > 0) ? undefined : { sha };
    });
    return { sha: found?.sha ?? (await this.state()).commit, exact: found !== undefined };
  }, JSON.stringify);

  async sameContent(paths: Paths, file: string, isSame: (before: string, after: string) => Promise<boolean>) {
    const question = {
      ...{ head: this.clone.head, isSame },
      paths: pathsFromRoot(this.root, paths),
      file: pathFromRoot(this.root, file) ?? '',
    };
    let versions: { sha: string }[] = [];
    const whole = await this.history.search(async (view) => {
      const found = await sameContent(view, question);
      versions = found.versions;
      return found.cut ? undefined : true;
    });
    return { versions, exact: whole === true };
  }

  readonly blob = memoize(async (id: string) => {
    const { git } = await this.history.view();
    return (await git.attempt(['cat-file', 'blob', id])).stdout;
  });

  async dateOf(sha: string): Promise<string> {
    await this.history.obtain(sha);
    const [commit] = await readLog(await this.history.view(), ['--max-count=1', sha, '--']);
    return new Date(commit?.time ?? 0).toISOString().replace('.000', '');
  }

  async recentChanges(paths: Paths, most: number): Promise<string[]> {
    await this.lastChange(paths);
    const { always } = pathsFromRoot(this.root, paths);
    const selection = [this.clone.head, '--', ...this.pathspecsOf(paths)];
    const commits = await readPastShip(await this.history.view(), selection, { wanted: most, neverEdited: always });
    return commits.filter(({ ship }) => !ship).map(({ sha }) => sha);
  }

  async descends(newer: string, older: string): Promise<boolean | undefined> {
    if (newer.startsWith(older) || older.startsWith(newer)) return false;
    return this.contains([newer, older]);
  }

  private readonly contains = memoize(
    ([newer, older]: [string, string]) => this.history.contains(newer, older),
    String,
  );

  async commitsSince(since: string, most: number): Promise<CommitSummary[]> {
    const base = await this.history.obtain(since);
    if (!base) return [];
    const read = (view: View) => readPastShip(view, [this.clone.head, `^${base}`, '--'], { wanted: most });
    const whole = await this.history.search(async (view) => {
      const commits = await read(view);
      return (await isRangeExact(view, base, commits)) ? commits : undefined;
    });
    const commits = whole ?? (await read(await this.history.view()));
    return commits.filter(({ ship }) => !ship).map(summaryOf);
  }

  async commitsBetween(older: string, newer: string, call?: Call): Promise<CommitSummary[] | undefined> {
    const commits = await readBetween(this.history, older, newer, call);
    return commits?.filter(({ ship, parents }) => !ship && parents.length < 2).map(summaryOf);
  }

  private readonly mergeBases = new SharedWork<string>();

  async checkoutOf(base: string, call: Call = {}): Promise<Checkout> {
    const tip = await this.mergeBases.get(base, call, () => mergeBase(this, base, call));
    return { dir: await this.history.copyOf(tip, call), tip };
  }

  private pathspecsOf(paths: Paths): string[] {
    return pathspecs(pathsFromRoot(this.root, paths));
  }
}

type Repository = { clone: Clone; history: History; remote: string | undefined };

/** The newest commit that HEAD shares with `base`, a branch or a commit. */
async function mergeBase(repository: Repository, base: string, call?: Call): Promise<string> {
  const { clone, history } = repository;
  const other = await commitOf(repository, base, call);
  if (!other)
    throw new UsageError({
      reason: 'UnknownBase',
      message: `${JSON.stringify(base)} is no branch or commit of this repository`,
      remedy: 'Name the branch that the change will be merged into.',
    });
  const found = await history.search(async ({ git, boundary }) => {
    const shared = (await git.attempt(['merge-base', clone.head, other])).stdout.toString().trim();
    if (!shared || boundary.size === 0) return shared || undefined;
    // A newer shared commit may hide behind a boundary on either side.
    const since = await git.text(['rev-list', clone.head, other, `^${shared}`, '--']);
    return since.split('\n').some((sha) => boundary.has(sha)) ? undefined : shared;
  }, call);
  if (found) return found;
  throw new ShipError({
    reason: 'NoMergeBase',
    message: `HEAD and ${base} have no commit in common, as far as their history could be fetched`,
    remedy: 'Check that `git fetch` works here, or use a clone with full history.',
  });
}

async function commitOf({ clone, history, remote }: Repository, name: string, call?: Call) {
  if (!isBranchName(name)) return undefined;
  if (/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(name)) return history.obtain(name, call);
  const local = (ref: string) => clone.git.idOf(`${ref}^{commit}`);
  const tip = remote
    ? await remoteTip(clone.git, remote, `refs/heads/${name}`, call).catch(async (error: unknown) => {
        // A job may have fetched everything, and then dropped its credentials.
        const fetched = await local(`refs/remotes/${remote}/${name}`);
        return fetched || Promise.reject(error);
      })
    : undefined;
  return history.obtain(tip ?? (await local(name)) ?? name, call);
}
