import { ShipError, UsageError } from '../system/errors.js';
import { short } from '../system/sha.js';
import type { Proposal } from './repositories.js';

export type Obstacle = { reason: string; message: string; remedy: string };

export const DETACHED: Obstacle = {
  reason: 'DetachedHead',
  message: 'HEAD is detached, and nothing names the branch to commit to',
  remedy: 'Check out a branch, or name one in ship.yaml, as in `git: { branch: main }`.',
};

export function unpushed(head: string, branch: string): Obstacle {
  return {
    reason: 'UnpushedCommits',
    message: `HEAD (${short(head)}) is not on ${branch}, and ship adds no commit there but its own`,
    remedy: `Push or merge your commits to ${branch}, then run again.`,
  };
}

export function outside(path: string): ShipError {
  return new UsageError({
    reason: 'OutsideRepository',
    message: `${path} is outside the repository, so ship cannot commit it`,
    remedy: 'Move the manifests into the repository, or remove `git` from the environment.',
    file: path,
  });
}

export function historyUnavailable(branch: string): ShipError {
  return new ShipError({
    reason: 'HistoryUnavailable',
    message: `The history of ${branch} could not be fetched`,
    remedy: 'Check that `git fetch` works here, or use a clone with full history.',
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

export function revertProposed(sha: string, branch: string, url: string): ShipError {
  return new ShipError({
    reason: 'RevertProposed',
    message: `${branch} still holds commit ${short(sha)}: its revert waits in ${url}`,
    remedy: 'Merge that pull request.',
  });
}

export function keptMoving(sha: string, branch: string): ShipError {
  return new ShipError({
    reason: 'BranchBusy',
    message: `${branch} moved each time that ship tried to revert ${short(sha)}`,
    remedy: `Run \`git revert ${short(sha)}\` and push it.`,
  });
}
