import * as z from 'zod';
import type { Api } from './api.js';
import type { Comment, GitHost, PullRequest } from './host.js';

// The repository of a deleted fork is null.
const side = z.object({ ref: z.string(), sha: z.string(), repo: z.object({ id: z.number() }).nullish() });

export const user = z.object({ login: z.string() });

/** Gitea's have this shape too. */
export const pull = z
  .object({
    number: z.int(),
    html_url: z.string(),
    state: z.string(),
    title: z.string(),
    body: z.string().nullish(),
    head: side,
    base: side,
  })
  .transform(({ number, html_url, state, title, body, head, base }): PullRequest & { state: string; sha: string } => ({
    ...{ number, url: html_url, state, title, body: body ?? '' },
    ...{ head: head.ref, sha: head.sha, base: base.ref, fromFork: head.repo?.id !== base.repo?.id },
  }));

const comment = z
  .object({
    id: z.number(),
    html_url: z.string(),
    body: z.string().nullish(),
    user: user.nullish(),
  })
  .transform(
    ({ id, html_url, body, user: by }): Comment => ({ id, url: html_url, body: body ?? '', author: by?.login }),
  );

const viewer = z.object({ data: z.object({ viewer: user }) });

export function github(api: Api): GitHost {
  const { address, tokenMissing } = api;
  const repository = `/repos/${address.repository}`;
  const [owner] = address.repository.split('/');
  const list = (path: string, signal?: AbortSignal) =>
    api.list(`${repository}${path}`, pull.array(), { signal, doing: 'list pull requests' });
  const change = async (number: number, body: object, doing: string, signal?: AbortSignal) =>
    void (await api.send('PATCH', `${repository}/pulls/${number}`, pull, { signal, body, doing }));
  return {
    address,
    tokenMissing,
    longestBody: 65_536,
    from: (head, call) =>
      list(`/pulls?state=open&head=${encodeURIComponent(`${owner}:${head}`)}&per_page=100`, call?.signal),
    holding: async (sha, call) =>
      (await list(`/commits/${encodeURIComponent(sha)}/pulls?per_page=100`, call?.signal)).filter(
        ({ state }) => state === 'open',
      ),
    open: (body, call) =>
      api.send('POST', `${repository}/pulls`, pull, { ...call, body, doing: 'open a pull request' }),
    edit: (number, text, call) => change(number, text, `update pull request ${number}`, call?.signal),
    close: (number, call) => change(number, { state: 'closed' }, `close pull request ${number}`, call?.signal),
    async account(call) {
      // `GET /user` refuses the token of an Actions job or an app. Enterprise Server has GraphQL beside `/v3`.
      const path = address.api.endsWith('/v3') ? '/../graphql' : '/graphql';
      const asking = {
        ...call,
        body: { query: '{ viewer { login } }' },
        onlyReads: true,
        doing: "ask for the token's account",
      };
      return (await api.send('POST', path, viewer, asking)).data.viewer.login;
    },
    comments: (number, call) =>
      api.list(`${repository}/issues/${number}/comments?per_page=100`, comment.array(), {
        ...call,
        doing: 'read comments',
      }),
    comment(number, { id, body }, call) {
      const writing = { ...call, body: { body }, doing: `comment on pull request ${number}` };
      return id === undefined
        ? api.send('POST', `${repository}/issues/${number}/comments`, comment, writing)
        : api.send('PATCH', `${repository}/issues/comments/${id}`, comment, writing);
    },
  };
}
