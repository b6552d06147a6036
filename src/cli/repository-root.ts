import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The root of the Git repository that `dir` is in, found without starting Git. */
export function repositoryRoot(dir: string): string | undefined {
  if (existsSync(join(dir, '.git'))) return dir;
  return dir === dirname(dir) ? undefined : repositoryRoot(dirname(dir));
}
