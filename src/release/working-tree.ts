import { resolve } from 'node:path';
import type { ManifestSource, Project } from '../config/project.js';
import type { Paths, SourceRepository } from '../git/repositories.js';
import type { Failure } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import { holds } from '../system/paths.js';
import { someOf } from '../system/quantities.js';

/** Finds what this release would take from the working tree that no commit holds. */
export async function checkWorkingTree(
  repository: SourceRepository,
  inputs: Paths[],
  { allowDirty, warn }: Pick<Logger, 'warn'> & { allowDirty: boolean },
): Promise<{ dirty: boolean; refusal?: Failure }> {
  const found = await Promise.all(inputs.map((paths) => repository.uncommitted(paths)));
  const all = (kind: 'modified' | 'untracked') => [...new Set(found.flatMap((files) => files[kind]))];

  if (all('untracked').length > 0) warn(`not in Git: ${someOf(all('untracked'))}`);
  const dirty = all('modified').length > 0;
  if (!dirty || allowDirty) return { dirty };
  const remedy = 'Commit them, or deploy them as they are with --allow-dirty.';
  return {
    dirty,
    refusal: {
      reason: 'UncommittedChanges',
      message: `there are uncommitted changes to ${someOf(all('modified'))}`,
      remedy,
    },
  };
}

export function manifestInputs({ environment, dir, file }: Project, root: string): Paths {
  const local = environment.git?.repository ? [] : environment.manifests;
  const paths = local.flatMap(pathsOf);
  return {
    include: [file, ...paths.map((path) => resolve(dir, path))].filter((path) => holds(root, path)),
    exclude: [],
    always: [],
  };
}

/** The files and folders that a source names. */
export function pathsOf(source: ManifestSource): string[] {
  if (source.source === 'chart') return [source.chart, ...source.values].filter((path) => typeof path === 'string');
  return source.source === 'path' ? [source.path] : [];
}
