import { statSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { UsageError } from '../system/errors.js';
import { branchOf } from './branch-name.js';
import { Git } from './git.js';
import { readSettings, type Settings } from './settings.js';

/** Where HEAD is. `branch` is absent where it is detached. */
export type Position = { head: string; branch?: string };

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
