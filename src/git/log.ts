import type { View } from './history.js';
import { accountsFor, parseMerged } from './message.js';
import type { ShipCommit } from './repositories.js';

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
};

const PROJECT_FILE = /(^|\/)(ship\.ya?ml|package(-lock)?\.json|pnpm-lock\.yaml)$/;
const FIELDS = 7;
const GROWTH = 16;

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
    const ship = parents.length > 1 ? undefined : parseMerged(message);
    commits.push({ sha, subject, message, time, author, parents, rewritten: made !== time, ship });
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
    return (changed.get(commit.sha) ?? []).every(couldEdit) ? commit : { ...commit, ship: undefined };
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
