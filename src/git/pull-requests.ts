import type { Call } from '../system/logger.js';
import { foreignCommits } from './errors.js';
import type { Git } from './git.js';
import type { History } from './history.js';
import { describeChange } from './hosting/description.js';
import { HostDenied } from './hosting/errors.js';
import type { GitHost } from './hosting/host.js';
import { findPullRequest, upsertPullRequest } from './hosting/upsert.js';
import { formatMessage } from './message.js';
import { pushCommit, remoteTip } from './remote.js';
import type { Proposal, Proposed, Review, ShipCommit } from './repositories.js';

/** Where pull requests go: into the branch `base`. */
export type Site = { git: Git; history: History; remote: string; base: string; host: GitHost };

/** A commit of ship's that is on no branch yet. */
export type Draft = { sha: string; parent: string; commit: ShipCommit; files: string[] };

/** Makes the pull request propose what `draft` changes. One that does so already keeps its commit, and its approvals. */
export async function propose(
  site: Site,
  draft: Draft,
  seen: Proposal,
  review: Review,
  call?: Call,
): Promise<Proposed | 'tip-moved'> {
  const { host, base } = site;
  if (host.tokenMissing) throw new HostDenied(host.tokenMissing);
  const kept = seen.own && (await isSameChange(site.history, seen.own.sha, draft.sha)) ? seen.own : undefined;
  if (!kept) {
    if (seen.foreign.length > 0) throw foreignCommits(seen);
    if (!(await replace(site, seen, draft.sha, call))) return 'tip-moved';
  }
  const commit = kept ?? draft.commit;
  const message = formatMessage(commit, { skipCi: false, files: draft.files });
  const text = describeChange({ ...review, message, isRevert: commit.reverts !== undefined }, host.longestBody);
  const { action, url } = await upsertPullRequest(host, { ...text, head: seen.branch, base }, call);
  return { sha: kept?.sha ?? draft.sha, url, action: action === 'unchanged' && !kept ? 'updated' : action };
}

export async function withdraw({ host, base }: Site, { branch }: Proposal, call?: Call): Promise<string | undefined> {
  const open = await findPullRequest(host, { head: branch, base }, call);
  if (open) await host.close(open.number, call);
  return open?.url;
}

/** False where someone else has moved the branch since it was seen. */
async function replace({ git, remote }: Site, { branch, tip }: Proposal, sha: string, call?: Call): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  const remedy =
    'Let this account create and force-push the branches under ship/. No branch may be called just "ship".';
  const error = await pushCommit(git, { remote, ref, name: `The branch ${branch}`, remedy }, { from: tip, sha }, call);
  if (!error) return true;
  const now = await remoteTip(git, remote, ref, call).catch(() => tip);
  if (now === tip) throw error;
  return now === sha;
}

async function isSameChange(history: History, ...commits: [string, string]): Promise<boolean> {
  const { git } = await history.view();
  const [one, other] = await Promise.all(
    commits.map((sha) => git.text(['diff-tree', '-r', '--no-commit-id', '--no-renames', sha])),
  );
  return one === other;
}
