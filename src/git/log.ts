import type { View } from './history.js';
import { parseMessage } from './message.js';
import type { ShipCommit } from './repositories.js';

export type Commit = {
  sha: string;
  subject: string;
  message: string;
  time: string;
  author: string;
  /** Set where ship made it. At a shallow boundary only the message has been checked. */
  ship?: ShipCommit;
};

const MANIFEST = /(\.(ya?ml|json)|(^|\/)Kustomization)$/i;
const PROJECT_FILE = /(^|\/)(ship\.ya?ml|package(-lock)?\.json|pnpm-lock\.yaml)$/;
const FIELDS = 6;
const GROWTH = 16;

/** The commits that `git rev-list` picks with `selection`. Ship's are those that change none of `neverEdited`. */
export async function readLog(view: View, selection: string[], neverEdited: string[] = []): Promise<Commit[]> {
  const format = ['--encoding=UTF-8', '--format=%x00%H%x00%P%x00%cI%x00%an%x00%s%x00%B'];
  const [, ...fields] = `${await view.git.text(['rev-list', ...format, ...selection])}\n`.split('\0');
  const commits: Commit[] = [];
  for (let at = 0; at < fields.length; at += FIELDS) {
    const [sha = '', parents = '', time = '', author = '', subject = '', body = ''] = fields.slice(at, at + FIELDS);
    // rev-list heads each commit with a line of its own, which lands at the end of the one before.
    const message = at + FIELDS < fields.length ? body.replace(/commit \w+\n$/, '') : body;
    commits.push({
      sha,
      subject,
      message,
      time,
      author,
      ship: parents.includes(' ') ? undefined : parseMessage(message),
    });
  }
  const claimed = commits.filter(({ sha, ship }) => ship && !view.boundary.has(sha)).map(({ sha }) => sha);
  const changed = await changedFiles(view, claimed);
  const couldEdit = (file: string) => MANIFEST.test(file) && !PROJECT_FILE.test(file) && !neverEdited.includes(file);
  // A squash or an amend can keep ship's whole message over the user's changes.
  return commits.map((commit) =>
    (changed.get(commit.sha) ?? []).every(couldEdit) ? commit : { ...commit, ship: undefined },
  );
}

/** The log from its start up to the first `wanted` commits that ship did not make. */
export async function readPastShip(
  view: View,
  selection: string[],
  { wanted = 1, neverEdited }: { wanted?: number; neverEdited?: string[] } = {},
): Promise<Commit[]> {
  for (let most = wanted; ; most *= GROWTH) {
    const commits = await readLog(view, [`--max-count=${most}`, ...selection], neverEdited);
    const last = commits.filter(({ ship }) => !ship)[wanted - 1];
    if (last) return commits.slice(0, commits.indexOf(last) + 1);
    if (commits.length < most) return commits;
  }
}

/** Whether history that a shallow clone lacks could change these commits' meaning. */
export function isCut({ boundary }: View, commits: { sha: string }[]): boolean {
  return commits.some(({ sha }) => boundary.has(sha));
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
