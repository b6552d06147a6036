import { ShipError, Unanswered } from '../system/errors.js';
import type { Call, PushCall } from '../system/logger.js';
import { short } from '../system/quantities.js';
import type { Git, GitResult } from './git.js';

export const ANSWER_MS = 60_000;

/** What `git ls-remote` prints. `name` is for errors. */
export async function listRemote(git: Git, args: string[], name: string, call?: Call): Promise<string> {
  const { code, stdout, logs } = await git.attempt(['ls-remote', ...args], { ...call, timeoutMs: ANSWER_MS });
  if (code !== 0) throw unreachable(name, logs);
  return stdout.toString();
}

/** The commit at `ref` on the remote, as of now. */
export async function remoteTip(git: Git, remote: string, ref: string, call?: Call): Promise<string | undefined> {
  const lines = (await listRemote(git, ['--heads', remote, ref], remote, call)).split('\n');
  // The pattern also matches longer names that end in it.
  return lines.map((line) => line.split('\t')).find(([, name]) => name === ref)?.[0];
}

/** The branch that the remote's HEAD names. */
export async function defaultBranchOf(git: Git, { name, url }: { name: string; url: string }, call?: Call) {
  return /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(await listRemote(git, ['--symref', name, 'HEAD'], url, call))?.[1];
}

/** Fetches objects, and none of the tags, submodules and housekeeping that come with them by default. */
export function fetchObjects(git: Git, args: string[], call?: Call): Promise<GitResult> {
  const only = ['--no-tags', '--no-prune', '--no-recurse-submodules', '--no-write-fetch-head', '--no-auto-gc'];
  return git.transfer(['fetch', '--quiet', ...only, '--no-write-commit-graph', ...args], call);
}

/** Sets `ref` to `sha` only if it is still at `from`, or absent. Gives the error, which must not be taken on trust. */
export async function pushCommit(
  git: Git,
  { remote, ref, name, remedy }: { remote: string; ref: string; name: string; remedy: string },
  { from = '', sha }: { from: string | undefined; sha: string },
  call?: PushCall,
): Promise<ShipError | undefined> {
  call?.signal?.throwIfAborted();
  const only = [`--force-with-lease=${ref}:${from}`, '--no-follow-tags', '--recurse-submodules=no'];
  const { code, killed, stdout, logs } = await git.push(
    ['--porcelain', ...only, remote, `${sha}:${ref}`],
    call?.deadlineMs,
  );
  if (code === 0) return undefined;
  if (killed)
    return new Unanswered({
      reason: 'NoAnswer',
      message: `${name} did not answer the push of ship's commit ${short(sha)}`,
      remedy: `Check the Git server and its hooks. Should that commit appear on the branch: git revert ${short(sha)}`,
      logs,
    });
  // Porcelain output flags a ref that was turned down with "!".
  const refusal = /^!\t.*\t(.*)$/m.exec(stdout.toString())?.[1];
  if (refusal)
    return new ShipError({ reason: 'PushRefused', message: `${name} refused ship's commit: ${refusal}`, remedy, logs });
  return new ShipError({
    reason: 'PushFailed',
    message: `Ship's commit could not be pushed to ${name}`,
    remedy: "Check the network, any pre-push hook, and that Git's credentials may write to the repository.",
    logs,
  });
}

export function unreachable(remote: string, logs?: string[]): ShipError {
  return new ShipError({
    reason: 'RemoteUnreachable',
    message: `The Git remote ${remote} cannot be read`,
    remedy: `Check the network and Git's credentials: \`git ls-remote ${remote}\` must work here without a prompt.`,
    logs,
  });
}
