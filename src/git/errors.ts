import { ShipError, UsageError } from '../system/errors.js';
import { short } from '../system/quantities.js';
import type { Obstacle, Proposal } from './repositories.js';

export const DETACHED: Obstacle = {
  reason: 'DetachedHead',
  message: 'HEAD is detached, and nothing names the branch to commit to',
  remedy: 'Check out a branch, or name one in ship.yaml, as in `git: { branch: main }`.',
};

export function outside(path: string): ShipError {
  return new UsageError({
    reason: 'OutsideRepository',
    message: `${path} is outside the repository, so ship cannot commit it`,
    remedy: 'Move the manifests into the repository, or remove `git` from the environment.',
    file: path,
  });
}

export function notShips(sha: string): ShipError {
  return new ShipError({
    reason: 'ForeignCommit',
    message: `Commit ${short(sha)} is not one of ship's, so ship does not revert it`,
    remedy: `If it must go, run \`git revert ${short(sha)}\`.`,
  });
}

export function foreignCommits({ branch, foreign }: Proposal): ShipError {
  return new ShipError({
    reason: 'ForeignCommit',
    message: `The branch ${branch} has commits that ship did not make, and ship does not overwrite them`,
    remedy: 'Merge or close its pull request, delete the branch, then run again.',
    logs: foreign.map(({ sha, subject }) => `${short(sha)} ${subject}`),
  });
}
