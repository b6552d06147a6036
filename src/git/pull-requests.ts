import type { Call } from '../system/logger.js';
import { redact } from '../system/redact.js';
import { foreignCommits } from './errors.js';
import type { Git } from './git.js';
import type { History } from './history.js';
import { HostDenied } from './hosting/errors.js';
import type { GitHost, PullRequestText } from './hosting/host.js';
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
  const { action, url } = await upsertPullRequest(host, { ...text, head: seen.branch, base });
  return { sha: kept?.sha ?? draft.sha, url, action: action === 'unchanged' && !kept ? 'updated' : action };
}

export async function withdraw({ host, base }: Site, { branch }: Proposal): Promise<string | undefined> {
  const open = await findPullRequest(host, { head: branch, base });
  if (open) await host.close(open.number);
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

type Change = { message: string; isRevert: boolean; changes: string[]; diff: string };

const UNPRINTABLE = /(?![\t\n])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
// A body can become the merge's commit message, where a fence does not keep these from closing an issue or skipping CI.
const ACTIVE = /(#|GH-|\/issues\/)(?=\d)|\[(?=(skip|no|ci|actions) (ci|skip|actions)\])/gi;
const CUT = '… cut short: see the changed files';
// Headings, fences and the marks of a cut.
const FRAME_BYTES = 1000;

/** The pull request for one of ship's commits, within `longest` bytes. The title is the commit's subject. */
export function describeChange({ message, isRevert, changes, diff }: Change, longest: number): PullRequestText {
  const [title = '', ...trailers] = message.split('\n');
  const opening = isRevert
    ? 'This release failed, and ship may not push its revert. Merge this to take the release back.'
    : 'Merge this to deploy. Ship keeps it up to date with each newer release, and overwrites this text.';
  const parts = [opening, fenced(trailers.join('\n').trim(), 'text', longest / 4)];
  const room = () => longest - Buffer.byteLength(parts.join('')) - FRAME_BYTES;
  if (changes.length > 0)
    parts.push('### Changes', fenced(changes.map((line) => line.replaceAll('\n', ' ')).join('\n'), 'text', room() / 2));
  if (diff) parts.push('### Files', fenced(diff, 'diff', room()));
  return { title, body: `${parts.join('\n\n')}\n` };
}

/** In a fence, text can neither format, link nor mention anyone. It is cut at a line's end. */
function fenced(text: string, language: string, room: number): string {
  // Breaking up the runs of backticks keeps the fence's own size out of the text's hands.
  const plain = redact(redact(text).replace(UNPRINTABLE, ''))
    .replace(ACTIVE, '$&\u200b')
    .replace(/``(?=`)/g, '$&\u200b');
  const bytes = Buffer.from(plain.trimEnd());
  const kept =
    bytes.length <= room ? bytes : `${bytes.subarray(0, bytes.lastIndexOf('\n', Math.floor(room)) + 1)}${CUT}`;
  return `\`\`\`${language}\n${kept}\n\`\`\``;
}
