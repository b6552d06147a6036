import { ShipError } from '../failure/error.js';
import type { Call } from '../process/call.js';
import type { Git, GitResult } from './git.js';

const ANSWER_MS = 60_000;
export const TRANSFER_MS = 600_000;

/** The commit at `ref` on the remote, as of now. */
export async function remoteTip(git: Git, remote: string, ref: string, call?: Call): Promise<string | undefined> {
  const { code, stdout, logs } = await git.attempt(['ls-remote', '--heads', remote, ref], {
    ...call,
    patienceMs: ANSWER_MS,
  });
  if (code !== 0) throw unreachable(remote, logs);
  // The pattern also matches longer names that end in it.
  const lines = stdout.toString().split('\n');
  return lines.map((line) => line.split('\t')).find(([, name]) => name === ref)?.[0];
}

/** Fetches objects, and none of the tags, submodules and housekeeping that come with them by default. */
export function fetchObjects(git: Git, args: string[], call?: Call): Promise<GitResult> {
  const only = ['--no-tags', '--no-prune', '--no-recurse-submodules', '--no-write-fetch-head', '--no-auto-gc'];
  return git.attempt(['fetch', '--quiet', ...only, '--no-write-commit-graph', ...args], {
    ...call,
    patienceMs: TRANSFER_MS,
  });
}

export function unreachable(remote: string, logs?: string[]): ShipError {
  return new ShipError({
    reason: 'RemoteUnreachable',
    message: `The Git remote ${remote} cannot be read`,
    remedy: `Check the network and Git's credentials: \`git fetch ${remote}\` must work here without a prompt.`,
    logs,
  });
}
