import type { Environment } from '../config/project.js';
import type { SourceRepository, SourceState } from '../git/repositories.js';
import type { Failure } from '../system/errors.js';
import { short } from '../system/quantities.js';

/** Why the environment does not take this checkout, or the commit that is `promoted` from it. */
export async function checkBranch(
  { branch, head }: SourceState,
  promoted: string | undefined,
  { name, branches }: Pick<Environment, 'name' | 'branches'>,
  source: Pick<SourceRepository, 'descends'>,
): Promise<Failure | undefined> {
  if (branches.length === 0) return undefined;
  const refusal = (fact: string, remedy: string) => ({
    reason: 'BranchNotAllowed',
    message: `${name} takes only ${branches.join(', ')}, and ${fact}`,
    remedy,
  });
  if (!branch) return refusal('HEAD is on no branch', 'Check out one of those.');
  const { default: picomatch } = await import('picomatch');
  if (!picomatch.isMatch(branch, branches, { dot: true }))
    return refusal(`this is ${branch}`, 'Merge into one of those, and deploy from there.');
  // Otherwise a release of any branch could come in by way of another environment.
  if (!promoted || head.startsWith(promoted) || (await source.descends(head, promoted))) return undefined;
  return refusal(`this checkout of ${branch} does not contain ${short(promoted)}`, 'Merge that commit, or pull.');
}
