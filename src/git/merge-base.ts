import { ShipError, UsageError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { isBranchName } from './branch-name.js';
import type { Clone } from './clone.js';
import type { History } from './history.js';
import { remoteTip } from './remote.js';

type Repository = { clone: Clone; history: History; remote: string | undefined };

/** The newest commit that HEAD shares with `base`, a branch or a commit. */
export async function mergeBase(repository: Repository, base: string, call?: Call): Promise<string> {
  const { clone, history } = repository;
  const other = await commitOf(repository, base, call);
  if (!other)
    throw new UsageError({
      reason: 'UnknownBase',
      message: `${JSON.stringify(base)} is no branch or commit of this repository`,
      remedy: 'Name the branch that the change will be merged into.',
    });
  const found = await history.search(async ({ git, boundary }) => {
    const shared = (await git.attempt(['merge-base', clone.head, other])).stdout.toString().trim();
    if (!shared || boundary.size === 0) return shared || undefined;
    // A newer shared commit may hide behind a boundary on either side.
    const since = await git.text(['rev-list', clone.head, other, `^${shared}`, '--']);
    return since.split('\n').some((sha) => boundary.has(sha)) ? undefined : shared;
  }, call);
  if (found) return found;
  throw new ShipError({
    reason: 'NoMergeBase',
    message: `HEAD and ${base} have no commit in common, as far as their history could be fetched`,
    remedy: 'Check that `git fetch` works here, or use a clone with full history.',
  });
}

async function commitOf({ clone, history, remote }: Repository, name: string, call?: Call) {
  if (!isBranchName(name)) return undefined;
  if (/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(name)) return history.obtain(name, call);
  const local = (ref: string) => clone.git.idOf(`${ref}^{commit}`);
  const tip = remote
    ? await remoteTip(clone.git, remote, `refs/heads/${name}`, call).catch(async (error: unknown) => {
        // A job may have fetched everything, and then dropped its credentials.
        const fetched = await local(`refs/remotes/${remote}/${name}`);
        return fetched || Promise.reject(error);
      })
    : undefined;
  return history.obtain(tip ?? (await local(name)) ?? name, call);
}
