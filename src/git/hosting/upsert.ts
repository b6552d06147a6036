import { isTransient } from '../../system/http/network-error.js';
import { isTransientStatus } from '../../system/http/retry.js';
import { redact } from '../../system/redact.js';
import { retry } from '../../system/retry.js';
import { HostError } from './errors.js';
import type { GitHost, PullRequest, PullRequestText } from './host.js';
import { TITLES } from './servers.js';

/** GitLab gives no `url` for a comment. */
type Upserted = { action: 'created' | 'updated' | 'unchanged'; url?: string };

const ATTEMPTS = 3;
// What GitLab and Gitea, and GitHub, answer where the pull request already exists.
const DUPLICATE = [409, 422];

/** The most UTF-8 bytes that `upsertComment` takes as a body beside this marker. */
export function commentLimit({ host }: { host: GitHost }, marker: string): number {
  return host.longestBody - Buffer.byteLength(markerLine(marker)) - 2;
}

/**
 * Keeps one comment for `marker`, any plain text, which is hidden in its first line. Only the token's own comments
 * are edited. Throws `HostDenied` for want of a token or permission.
 */
export async function upsertComment(
  { host, number }: { host: GitHost; number: number },
  marker: string,
  text: string,
): Promise<Upserted> {
  const line = markerLine(marker);
  const body = fitting(host, `${line}\n\n${text}`);
  return untilKnown(host, async () => {
    const [account, comments] = await Promise.all([host.account(), host.comments(number)]);
    const own = comments.find((comment) => comment.author === account && comment.body.startsWith(line));
    if (own && isSame(own.body, body)) return { action: 'unchanged', url: own.url };
    const { url } = await host.comment(number, { id: own?.id, body });
    return { action: own ? 'updated' : 'created', url };
  });
}

/** The open pull request from this repository's branch `head` into `base`. */
export async function findPullRequest(
  host: GitHost,
  { head, base }: { head: string; base: string },
): Promise<PullRequest | undefined> {
  return (await host.from(head)).find((found) => !found.fromFork && found.head === head && found.base === base);
}

/** Opens the pull request, or brings its text up to date. */
export async function upsertPullRequest(
  host: GitHost,
  wanted: PullRequestText & { head: string; base: string },
): Promise<Upserted & { url: string }> {
  const text = { title: redact(wanted.title), body: fitting(host, wanted.body) };
  return untilKnown(host, async () => {
    const found = await findPullRequest(host, wanted);
    if (!found) return { action: 'created', url: (await host.open({ ...wanted, ...text })).url };
    // Some Git servers mark a draft by a prefix to the title, which is its reviewers' to remove.
    const title = `${/^(\[?(draft|wip)\]?:?\s+)/i.exec(found.title)?.[0] ?? ''}${text.title}`;
    if (found.title === title && isSame(found.body, text.body)) return { action: 'unchanged', url: found.url };
    await host.edit(found.number, { title, body: text.body });
    return { action: 'updated', url: found.url };
  });
}

/** A write whose answer was lost may have been made, as may a racer's: so look again, rather than send again. */
function untilKnown<Value>({ signal }: GitHost, lookAndWrite: () => Promise<Value>): Promise<Value> {
  const when = (error: unknown) => {
    const status = (error instanceof HostError && error.status) || 0;
    return isTransient(error) || DUPLICATE.includes(status) || (status >= 500 && isTransientStatus(status));
  };
  return retry(lookAndWrite, { attempts: ATTEMPTS, when, signal });
}

function markerLine(marker: string): string {
  return `<!-- ship:${encodeURIComponent(marker).replace(/-(?=-)/g, '%2D')} -->`;
}

function fitting({ longestBody, address }: GitHost, text: string): string {
  const body = redact(text);
  if (Buffer.byteLength(body) <= longestBody) return body;
  throw new HostError({
    reason: 'TextTooLong',
    message: `The text has ${Buffer.byteLength(body)} bytes, and ${TITLES[address.kind]} takes ${longestBody}`,
    remedy: 'Shorten it.',
  });
}

/** Git servers trim a text, and change its line ends. */
function isSame(stored: string, wanted: string): boolean {
  return stored.replaceAll('\r', '').trim() === wanted.replaceAll('\r', '').trim();
}
