import { hash } from 'node:crypto';
import pLimit from 'p-limit';
import { ShipError } from '../system/errors.js';
import { short } from '../system/sha.js';
import type { Git } from './git.js';
import type { FileEdit } from './repositories.js';
import { type Entry, readEntries } from './write-commit.js';

const AT_ONCE = 8;

/** Stores edited files as Git would on `git add`. Their paths are from the root. */
export async function storeEdits(git: Git, tip: string, edits: FileEdit[]): Promise<Entry[]> {
  const paths = edits.map(({ path }) => path);
  const entries = await readEntries(git, tip, paths);
  const store = async ({ path, before, after }: FileEdit): Promise<Entry> => {
    const entry = entries.get(path);
    // A file that is checked out as it is stored stays so: Git does not convert line ends that were committed.
    const verbatim = entry !== undefined && before !== null && isBlob(entry.id, before);
    const args = ['hash-object', '--stdin', verbatim ? '--no-filters' : `--path=${path}`];
    if (!verbatim && entry?.id !== (before === null ? undefined : await git.text(args, { input: before })))
      throw new ShipError({
        reason: 'UncommittedChanges',
        message: `${path} ${entry ? 'differs from what is' : 'is not'} in commit ${short(tip)}, and ship commits only its own edits`,
        remedy: 'Commit the file to this repository or discard its changes, then run again.',
        file: path,
      });
    return { path, mode: entry?.mode ?? '100644', id: await git.text([...args, '-w'], { input: after }) };
  };
  const limit = pLimit(AT_ONCE);
  return Promise.all(edits.map((edit) => limit(store, edit)));
}

function isBlob(id: string, text: string): boolean {
  return hash(id.length === 40 ? 'sha1' : 'sha256', `blob ${Buffer.byteLength(text)}\0${text}`) === id;
}
