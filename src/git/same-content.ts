import type { Git } from './git.js';
import type { View } from './history.js';
import { type Commit, isCut, readPastShip } from './log.js';
import { pathspecs } from './pathspecs.js';
import type { Paths } from './repositories.js';

/** `blob` is the id of the file's content at that commit, where it was looked at. */
export type Version = { sha: string; blob?: string };

type Question = {
  head: string;
  /** From the root, as is `file`. */
  paths: Paths;
  file: string;
  /** Whether two blobs of the file are the same in all that counts. */
  isSame(before: string, after: string): Promise<boolean>;
};

type Change = { path: string; before: string; after: string };

const GROWTH = 8;

/**
 * The commits that changed `paths`, newest first, up to the first that did more than edit `file` in a way that does not
 * count. `cut` where a shallow clone ended the search; the commits before that point are right all the same.
 */
export async function sameContent(view: View, question: Question): Promise<{ versions: Version[]; cut: boolean }> {
  const { paths, file, isSame } = question;
  const specs = pathspecs(paths);
  const versions: Version[] = [];
  let from = question.head;
  for (let wanted = 1; ; wanted *= GROWTH) {
    const listed = await readPastShip(view, [from, '--', ...specs], { wanted, neverEdited: paths.always });
    const known = listed.filter((commit) => !commit.ship && !isCut(view, [commit]));
    const changes = await changesIn(view.git, known, specs);
    for (const commit of listed) {
      if (isCut(view, [commit])) return { versions, cut: true };
      if (commit.ship) continue;
      let next: { parent: string; blob: string } | undefined;
      for (const parent of commit.parents) {
        const [only, ...more] = changes.get(`${commit.sha} ${parent}`) ?? [];
        if (only?.path === file && more.length === 0 && (await isSame(only.before, only.after)))
          next ??= { parent, blob: only.after };
      }
      versions.push({ sha: commit.sha, blob: next?.blob });
      if (!next) return { versions, cut: false };
      from = next.parent;
      // After a merge, the list mixes the commits of both sides.
      if (commit.parents.length > 1) break;
    }
    if (known.length === 0) return { versions, cut: view.boundary.size > 0 };
  }
}

/** What each commit changed, by "COMMIT PARENT". */
async function changesIn(git: Git, commits: Commit[], specs: string[]): Promise<Map<string, Change[]>> {
  const pairs = commits.flatMap(({ sha, parents }) => parents.map((parent) => `${sha} ${parent}`));
  const changes = new Map<string, Change[]>();
  if (pairs.length === 0) return changes;
  const options = ['--stdin', '--always', '-r', '-z', '--raw', '--no-renames', '--ignore-submodules=none'];
  const fields = await git.fields(['diff-tree', ...options, '--', ...specs], { input: `${pairs.join('\n')}\n` });
  let current: Change[] = [];
  for (let at = 0; at < fields.length; at++) {
    const [modes = '', , before = '', after = ''] = fields[at]?.split(' ') ?? [];
    if (modes.startsWith(':')) current.push({ before, after, path: fields[++at] ?? '' });
    else {
      current = [];
      changes.set(pairs[changes.size] ?? '', current);
    }
  }
  return changes;
}
