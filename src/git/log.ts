import type { Call } from '../system/logger.js';
import type { History, View } from './history.js';
import { accountsFor, isAbout, mentionsOf, parseParts, revertedBy } from './message.js';
import type { CommitSummary, PastCommit, ReleaseName, ShipCommit } from './repositories.js';

export type Commit = {
  sha: string;
  subject: string;
  message: string;
  time: string;
  author: string;
  /** Empty at a shallow boundary. */
  parents: string[];
  /** Amended or rebased since it was first made. */
  rewritten: boolean;
  /** Set where ship made it. At a shallow boundary only the message has been checked. */
  ship?: ShipCommit;
  /** Then one for each release in it. `ship` is the first. */
  parts: ShipCommit[];
};

export const summaryOf = ({ sha, subject }: Commit): CommitSummary => ({ sha, subject });

const PROJECT_FILE = /(^|\/)(ship\.ya?ml|package(-lock)?\.json|pnpm-lock\.yaml)$/;
const FIELDS = 7;
const GROWTH = 16;
const RELEASE_GROWTH = 8;

/** The commits that `git rev-list` picks with `selection`. Ship's are those that change none of `neverEdited`. */
export async function readLog(view: View, selection: string[], neverEdited: string[] = []): Promise<Commit[]> {
  return checked(view, await list(view, selection), neverEdited);
}

/** The log from its start up to the first `wanted` commits that ship did not make. `spare` more are asked for at once. */
export async function readPastShip(
  view: View,
  selection: string[],
  { wanted = 1, spare = 0, neverEdited = [] }: { wanted?: number; spare?: number; neverEdited?: string[] } = {},
): Promise<Commit[]> {
  const upToWanted = (commits: Commit[]) => {
    const last = commits.filter(({ ship }) => !ship)[wanted - 1];
    return last && commits.slice(0, commits.indexOf(last) + 1);
  };
  for (let most = wanted + spare; ; most *= GROWTH) {
    const listed = await list(view, [`--max-count=${most}`, ...selection]);
    const commits = await checked(view, upToWanted(listed) ?? listed, neverEdited);
    const found = upToWanted(commits);
    if (found || listed.length < most) return found ?? commits;
  }
}

/** Here `ship` is only what the message says. */
async function list({ git }: View, selection: string[]): Promise<Commit[]> {
  const format = ['--encoding=UTF-8', '--format=%x00%H%x00%P%x00%cI%x00%aI%x00%an%x00%s%x00%B'];
  const [, ...fields] = `${await git.text(['rev-list', ...format, ...selection])}\n`.split('\0');
  const commits: Commit[] = [];
  for (let at = 0; at < fields.length; at += FIELDS) {
    const [sha = '', ids = '', time = '', made, author = '', subject = '', body = ''] = fields.slice(at, at + FIELDS);
    // rev-list heads each commit with a line of its own, which lands at the end of the one before.
    const message = at + FIELDS < fields.length ? body.replace(/commit \w+\n$/, '') : body;
    const parents = ids.split(' ').filter(Boolean);
    const parts = parents.length > 1 ? [] : parseParts(message).map(({ files: _files, ...part }) => part);
    commits.push({ sha, subject, message, time, author, parents, rewritten: made !== time, ship: parts[0], parts });
  }
  return commits;
}

// A squash or an amend can keep ship's whole message over the user's changes.
async function checked(view: View, commits: Commit[], neverEdited: string[]): Promise<Commit[]> {
  const candidates = commits.filter(({ sha, ship }) => ship && !view.boundary.has(sha)).map(({ sha }) => sha);
  const changed = await changedFiles(view, candidates);
  return commits.map((commit) => {
    const couldEdit = (file: string) =>
      accountsFor(commit.message, file) && !PROJECT_FILE.test(file) && !neverEdited.includes(file);
    return (changed.get(commit.sha) ?? []).every(couldEdit) ? commit : { ...commit, ship: undefined, parts: [] };
  });
}

/** Whether history that a shallow clone lacks could change these commits' meaning. */
export function isCut({ boundary }: View, commits: { sha: string }[]): boolean {
  return commits.some(({ sha }) => boundary.has(sha));
}

/** Whether `commits`, listed as those that `base` lacks, are so. History that is cut on its side could hold some. */
export async function isRangeExact(view: View, base: string, commits: Commit[]): Promise<boolean> {
  if (view.boundary.size === 0) return true;
  if (isCut(view, commits)) return false;
  const above = new Set([base, ...commits.map(({ sha }) => sha)]);
  for (const { sha } of commits.filter(({ parents }) => !parents.some((parent) => above.has(parent)))) {
    const beside = await view.git.text(['rev-list', base, `^${sha}`, '--']);
    if (beside.split('\n').some((id) => view.boundary.has(id))) return false;
  }
  return true;
}

async function changedFiles({ git }: View, commits: string[]): Promise<Map<string, string[]>> {
  const changed = new Map(commits.map((sha): [string, string[]] => [sha, []]));
  if (commits.length === 0) return changed;
  const args = ['diff-tree', '--stdin', '-r', '-z', '--root', '--name-only', '--no-renames'];
  let files: string[] = [];
  for (const field of await git.fields(args, { input: `${commits.join('\n')}\n` })) {
    const next = changed.get(field);
    if (next) files = next;
    else files.push(field);
  }
  return changed;
}

/** The release's newest deploys in `tip`: `most` of those that `counts` takes. Undefined where a fetch failed. */
export async function readReleases(
  history: History,
  tip: string,
  name: ReleaseName,
  { most, counts = () => true, signal }: Call & { most: number; counts?: (commit: PastCommit) => boolean },
): Promise<PastCommit[] | undefined> {
  const selection = ['--date-order', '--fixed-strings', ...mentionsOf(name).map((text) => `--grep=${text}`), tip, '--'];
  const read = async (view: View) => {
    for (let count = most * RELEASE_GROWTH; ; count *= RELEASE_GROWTH) {
      const commits = await readLog(view, [`--max-count=${count}`, ...selection]);
      const found = releasesIn(commits, name).filter(counts).slice(0, most);
      if (found.length === most || commits.length < count) return found;
    }
  };
  const whole = await history.search(
    async (view) => {
      const found = await read(view);
      return view.boundary.size > 0 && (found.length < most || isCut(view, found)) ? undefined : found;
    },
    { signal },
  );
  return whole ?? (history.seenAll ? read(await history.view()) : undefined);
}

/** The commits of `tip` that `base` lacks, newest first. Undefined where history could not be fetched. */
export async function readBetween(
  history: History,
  base: string,
  tip: string,
  { pathspecs = [], signal }: Call & { pathspecs?: string[] } = {},
): Promise<Commit[] | undefined> {
  if (tip === base) return [];
  if (!(await history.obtain(tip, { signal })) || !(await history.obtain(base, { signal }))) return undefined;
  const range = ['--topo-order', tip, `^${base}`, '--'];
  return history.search(
    async (view) => {
      const found = await readLog(view, range);
      if (!(await isRangeExact(view, base, found))) return undefined;
      return pathspecs.length > 0 ? readLog(view, [...range, ...pathspecs]) : found;
    },
    { signal },
  );
}

/** The release's deploys and rollbacks among `commits`, which are newest first. */
export function releasesIn(commits: Commit[], name: ReleaseName): PastCommit[] {
  const reverts = revertsIn(commits, name);
  return commits.flatMap(({ sha, time, author, parts }) => {
    const own = parts.find(isAbout(name));
    return own && !own.reverts ? [{ ...own, sha, time, author, reverted: reverts.has(sha) }] : [];
  });
}

/** The revert of the release's part in each commit. `commits` are newest first; a revert that was itself reverted is none. */
export function revertsIn(commits: Commit[], name: ReleaseName): Map<string, string> {
  const reverts = new Map<string, string>();
  for (const [at, { sha, message, parts }] of commits.entries()) {
    const own = parts.find(isAbout(name));
    const isTakenBack = (other: Commit) =>
      other.parts.some((part) => isAbout(name)(part) && !part.reverts && part.source.startsWith(own?.source ?? ''));
    // A squash may have kept only the title, which names the release and its source.
    const reverted =
      own?.reverts?.sha || revertedBy(message) || (own?.reverts && commits.slice(at).find(isTakenBack)?.sha);
    if (reverted && !reverts.has(sha)) reverts.set(reverted, sha);
  }
  return reverts;
}
