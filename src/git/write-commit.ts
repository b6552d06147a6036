import { ShipError } from '../system/errors.js';
import type { Git } from './git.js';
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
