import * as z from 'zod';
import type { Api } from './api.js';
import type { Comment, GitHost, PullRequest } from './host.js';

const ZERO_WIDTH = '\u200b';

/** GitLab runs a line that starts with a slash as a command, as `/merge`, and some versions misread code fences. */
const inert = (text: string) => text.replace(/^(?=\/[a-z_])/gim, ZERO_WIDTH);
const asWritten = (text: string | null | undefined) => text?.replaceAll(`${ZERO_WIDTH}/`, '/') ?? '';

const mergeRequest = z
  .object({
    iid: z.int(),
    web_url: z.string(),
    state: z.string(),
    title: z.string(),
    description: z.string().nullish(),
    source_branch: z.string(),
    target_branch: z.string(),
    source_project_id: z.number().nullish(),
    target_project_id: z.number(),
  })
  .transform((found): PullRequest & { state: string } => ({
    number: found.iid,
    url: found.web_url,
    state: found.state,
    title: found.title,
    body: asWritten(found.description),
    head: found.source_branch,
    base: found.target_branch,
    fromFork: found.source_project_id !== found.target_project_id,
  }));

const user = z.object({ username: z.string() });

const note = z
  .object({ id: z.number(), body: z.string().nullish(), author: user.nullish() })
  .transform(({ id, body, author }): Comment => ({ id, body: asWritten(body), author: author?.username }));

export function gitlab(api: Api): GitHost {
  const { address, tokenMissing, signal } = api;
  const project = `/projects/${encodeURIComponent(address.repository)}`;
  const requests = `${project}/merge_requests`;
  const list = (path: string) => api.list(path, mergeRequest.array(), { doing: 'list merge requests' });
  const change = async (number: number, body: object, doing: string) =>
    void (await api.send('PUT', `${requests}/${number}`, mergeRequest, { body, doing }));
  return {
    address,
    tokenMissing,
    signal,
    // GitLab takes a million; the rest is room for `inert`.
    longestBody: 500_000,
    from: (head) => list(`${requests}?state=opened&source_branch=${encodeURIComponent(head)}&per_page=100`),
    async holding(sha) {
      const all = await list(`${project}/repository/commits/${encodeURIComponent(sha)}/merge_requests?per_page=100`);
      return all.filter(({ state }) => state === 'opened');
    },
    open: ({ head, base, title, body }) =>
      api.send('POST', requests, mergeRequest, {
        body: { source_branch: head, target_branch: base, title, description: inert(body), remove_source_branch: true },
        doing: 'open a merge request',
      }),
    edit: (number, { title, body }) =>
      change(number, { title, description: inert(body) }, `update merge request ${number}`),
    close: (number) => change(number, { state_event: 'close' }, `close merge request ${number}`),
    account: async () => (await api.send('GET', '/user', user, { doing: "ask for the token's account" })).username,
    comments: (number) =>
      api.list(`${requests}/${number}/notes?order_by=created_at&sort=asc&per_page=100`, note.array(), {
        doing: 'read comments',
      }),
    comment(number, { id, body }) {
      const writing = { body: { body: inert(body) }, doing: `comment on merge request ${number}` };
      return id === undefined
        ? api.send('POST', `${requests}/${number}/notes`, note, writing)
        : api.send('PUT', `${requests}/${number}/notes/${id}`, note, writing);
    },
  };
}
