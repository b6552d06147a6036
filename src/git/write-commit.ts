import { hash } from 'node:crypto';
import pLimit from 'p-limit';
import { ShipError } from '../system/errors.js';
import { short } from '../system/quantities.js';
import type { Git } from './git.js';
import type { FileEdit } from './repositories.js';
import { isOn, type Settings, setting } from './settings.js';

/** A file in a tree. Mode `000000` stands for its absence. */
export type Entry = { path: string; mode: string; id: string };

const FALLBACK = { name: 'ship', email: 'ship@ship.invalid' };

/** The entries of `commit` at `paths`, by path. */
export async function readEntries(git: Git, commit: string, paths: string[]): Promise<Map<string, Entry>> {
  const lines =
    paths.length > 0 ? await git.fields(['--literal-pathspecs', 'ls-tree', '-z', commit, '--', ...paths]) : [];
  return new Map(
    lines.map((line) => {
      const [mode = '', , id = ''] = line.split(/[ \t]/);
      const path = line.slice(line.indexOf('\t') + 1);
      return [path, { path, mode, id }];
    }),
  );
}

/** Writes a commit that is on no branch, without touching the user's index or files. */
export async function writeCommit(
  repository: { git: Git; settings: Settings },
  parent: string,
  entries: Entry[],
  message: string,
): Promise<string> {
  const git = repository.git.withOwnIndex();
  const plain = ['-c', 'core.splitIndex=false', '-c', 'core.sparseCheckout=false'];
  await git.text([...plain, 'read-tree', parent]);
  const input = entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}\0`).join('');
  await git.text([...plain, 'update-index', '-z', '--index-info'], { input });
  // Otherwise a partial clone would fetch every file that it lacks.
  const tree = await git.text([...plain, 'write-tree', '--missing-ok']);
  // Unlike `git commit`, commit-tree does not read this setting.
  const signed = isOn(setting(repository.settings, 'commit.gpgsign'));
  const { code, stdout, logs } = await repository.git.attempt(
    ['-c', 'i18n.commitEncoding=UTF-8', 'commit-tree', ...(signed ? ['-S'] : []), '-p', parent, tree],
    { input: message, env: fallbackIdentity(repository.settings) },
  );
  if (code === 0) return stdout.toString().trim();
  throw new ShipError({
    reason: 'CommitFailed',
    message: `Git could not make ${signed ? 'a signed' : 'the'} commit`,
    remedy: signed
      ? 'commit.gpgSign is set: make the signing key usable without a prompt, or turn signing off for this job.'
      : 'Fix what Git reports, then run again.',
    logs,
  });
}

function fallbackIdentity(settings: Settings): Record<string, string> {
  const identity: Record<string, string> = {};
  for (const role of ['author', 'committer']) {
    for (const [part, fallback] of Object.entries(FALLBACK)) {
      const variable = `GIT_${role}_${part}`.toUpperCase();
      if (process.env[variable] || setting(settings, `${role}.${part}`) || setting(settings, `user.${part}`)) continue;
      identity[variable] = (part === 'email' && process.env.EMAIL) || fallback;
    }
  }
  return identity;
}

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
