import { batched } from '../system/batch.js';
import type { Call } from '../system/logger.js';
import { memoize } from '../system/once.js';
import { ProgramError, runProgram } from '../system/process.js';
import type { Rendered } from './sources/source.js';

// Keeps a command line short enough for Windows.
const FILES_AT_ONCE = 100;

/** Those of `sources` that are made from tracked files alone. A CI job may have written a Secret beside them. */
export async function heldByGit(sources: Rendered[], { dir, signal }: Call & { dir: string }): Promise<Rendered[]> {
  const files = sources.flatMap((source) => source.files ?? []);
  const untracked = await untrackedIn(dir)(files, { signal });
  return sources.filter((source) => source.files?.every((file) => !untracked.has(file)));
}

const untrackedIn = memoize((dir: string) =>
  batched((lists: string[][], call) => findUntracked(dir, lists.flat(), call)),
);

async function findUntracked(dir: string, files: string[], { signal }: Call): Promise<Set<string>> {
  const untracked = new Set<string>();
  for (let at = 0; at < files.length; at += FILES_AT_ONCE) {
    const command = [
      'git',
      '--literal-pathspecs',
      'ls-files',
      '-z',
      '--others',
      '--',
      ...files.slice(at, at + FILES_AT_ONCE),
    ];
    const listed = await runProgram(command, { cwd: dir, signal }).catch(async (error: unknown) => {
      // A folder in no repository is a scratch copy of a commit.
      if (error instanceof ProgramError && !(await inRepository(dir, signal))) return '';
      throw error;
    });
    // Some of `files` are folders.
    for (const file of listed.split('\0'))
      for (let path = file; path; path = path.replace(/\/?[^/]*$/, '')) untracked.add(path);
  }
  return untracked;
}

function inRepository(dir: string, signal?: AbortSignal): Promise<boolean> {
  return runProgram(['git', 'rev-parse', '--git-dir'], { cwd: dir, signal }).then(
    () => true,
    () => false,
  );
}
