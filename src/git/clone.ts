import { existsSync, statSync } from 'node:fs';
import { copyFile, mkdir, realpath, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { UsageError } from '../system/errors.js';
import { scratchFolder } from '../system/paths.js';
import { branchOf } from './branch-name.js';
import { Git } from './git.js';
import { asVariables, readSettings, type Settings, without } from './settings.js';

/** Where HEAD is. `branch` is absent where it is detached. */
type Position = { head: string; branch?: string };

/** A repository with a working tree, as it was when it was opened. */
export type Clone = Position & {
  root: string;
  /** Holds the objects: `.git`, or the main worktree's. */
  commonDir: string;
  settings: Settings;
  git: Git;
};

const POSITION = ['HEAD', '--symbolic-full-name', 'HEAD', '--'];

export async function openClone(dir: string): Promise<Clone> {
  const notRepository = (logs?: string[]) =>
    new UsageError({
      reason: 'NotARepository',
      message: `${dir} is not in a Git checkout that Git will read`,
      remedy: 'Images are tagged by commit: run ship in a clone, or run `git init` and commit your files.',
      logs,
    });
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) throw notRepository();
  const here = await realpath(dir);
  const git = new Git(here);
  const [found, settings] = await Promise.all([
    git.attempt(['rev-parse', '--show-toplevel', '--git-common-dir', ...POSITION]),
    readSettings(git),
  ]);
  const [top, commonDir = '', head = '', ref] = found.stdout.toString().split('\n');
  if (!top) throw notRepository(found.logs);
  if (found.code !== 0)
    throw new UsageError({
      reason: 'NoCommit',
      message: `The repository at ${top} has no commit yet`,
      remedy: 'Images are tagged by commit: commit your files, then run again.',
    });
  const root = await realpath(top);
  return { root, commonDir: resolve(here, commonDir), head, branch: branchOf(ref), settings, git: new Git(root) };
}

/** Where HEAD is now. */
export async function positionOf({ git }: Clone): Promise<Position> {
  const [head = '', ref] = (await git.text(['rev-parse', ...POSITION])).split('\n');
  return { head, branch: branchOf(ref) };
}

const SHA1_LENGTH = 40;
// These describe the clone's own layout, or name files whose settings are already listed.
const NOT_CARRIED = /^(core\.(repositoryformatversion|bare|worktree)$|extensions\.|include\.|includeif\.)/;
export const OVERRIDES: Settings = [
  ['core.sparsecheckout', 'false'],
  ['core.fsmonitor', ''],
  ['submodule.recurse', 'false'],
];

/** A repository to fetch into, which borrows the clone's objects and settings and leaves the clone as it is. */
export async function scratchRepository(clone: Clone): Promise<{ git: Git; dir: string }> {
  const dir = scratchFolder('git');
  const format = clone.head.length === SHA1_LENGTH ? '' : '[extensions]\nobjectformat = sha256\n';
  await Promise.all(['objects/info', 'refs', 'info'].map((folder) => mkdir(join(dir, folder), { recursive: true })));
  await Promise.all([
    writeFile(join(dir, 'HEAD'), `${clone.head}\n`),
    // A ref lets a fetch tell the remote what need not be sent.
    writeFile(join(dir, 'refs/borrowed'), `${clone.head}\n`),
    writeFile(join(dir, 'config'), `[core]\nrepositoryformatversion = 1\n${format}`),
    writeFile(join(dir, 'objects/info/alternates'), `${join(clone.commonDir, 'objects')}\n`),
    ...['shallow', 'info/attributes']
      .filter((file) => existsSync(join(clone.commonDir, file)))
      .map((file) => copyFile(join(clone.commonDir, file), join(dir, file))),
  ]);
  const git = clone.git.with({ GIT_DIR: dir, GIT_CONFIG_COUNT: undefined, GIT_CONFIG_PARAMETERS: undefined });
  const settings = [...lacking(clone, await readSettings(git)), ...OVERRIDES];
  return { git: git.with(asVariables(settings)), dir };
}

/** What the clone sees and the scratch repository does not. */
function lacking({ settings, root }: Clone, seen: Settings): Settings {
  return without(settings, seen).flatMap(([key, value]): Settings => {
    const isRelativeRemote = /^remote\..*\.url$/.test(key) && /^\.\.?[/\\]/.test(value);
    return NOT_CARRIED.test(key) ? [] : [[key, isRelativeRemote ? resolve(root, value) : value]];
  });
}
