import * as z from 'zod';
import type { Api } from './api.js';
import type { Comment, GitHost, PullRequest } from './host.js';

// The repository of a deleted fork is null.
const side = z.object({ ref: z.string(), sha: z.string(), repo: z.object({ id: z.number() }).nullish() });

const user = z.object({ login: z.string() });

/** Gitea's have this shape too. */
const pull = z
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
  .transform(({ id, html_url, body, user }): Comment => ({ id, url: html_url, body: body ?? '', author: user?.login }));

const viewer = z.object({ data: z.object({ viewer: user }) });

export function github(api: Api): GitHost {
  const { address, tokenMissing, signal } = api;
  const repository = `/repos/${address.repository}`;
  const [owner] = address.repository.split('/');
  const list = (path: string) => api.list(`${repository}${path}`, pull.array(), { doing: 'list pull requests' });
  const change = async (number: number, body: object, doing: string) =>
    void (await api.send('PATCH', `${repository}/pulls/${number}`, pull, { body, doing }));
  return {
    address,
    tokenMissing,
    signal,
    longestBody: 65_536,
    from: (head) => list(`/pulls?state=open&head=${encodeURIComponent(`${owner}:${head}`)}&per_page=100`),
    holding: async (sha) =>
      (await list(`/commits/${encodeURIComponent(sha)}/pulls?per_page=100`)).filter(({ state }) => state === 'open'),
    open: (body) => api.send('POST', `${repository}/pulls`, pull, { body, doing: 'open a pull request' }),
    edit: (number, text) => change(number, text, `update pull request ${number}`),
    close: (number) => change(number, { state: 'closed' }, `close pull request ${number}`),
    async account() {
      // `GET /user` refuses the token of an Actions job or an app. Enterprise Server has GraphQL beside `/v3`.
      const path = address.api.endsWith('/v3') ? '/../graphql' : '/graphql';
      const asking = { body: { query: '{ viewer { login } }' }, onlyReads: true, doing: "ask for the token's account" };
      return (await api.send('POST', path, viewer, asking)).data.viewer.login;
    },
    comments: (number) =>
      api.list(`${repository}/issues/${number}/comments?per_page=100`, comment.array(), { doing: 'read comments' }),
    comment(number, { id, body }) {
      const writing = { body: { body }, doing: `comment on pull request ${number}` };
      return id === undefined
        ? api.send('POST', `${repository}/issues/${number}/comments`, comment, writing)
        : api.send('PATCH', `${repository}/issues/comments/${id}`, comment, writing);
    },
  };
}

/** Gitea writes as GitHub does, but cannot search for an open pull request by branch or commit. */
export function gitea(api: Api): GitHost {
  const path = `/repos/${api.address.repository}/pulls?state=open&sort=oldest&limit=50`;
  const open = () => api.list(path, pull.array(), { doing: 'list pull requests' });
  return {
    ...github(api),
    // Gitea states no limit, but a proxy in front of it commonly refuses a request of more than 1 MiB.
    longestBody: 500_000,
    from: async (branch) => (await open()).filter(({ head }) => head === branch),
    holding: async (commit) => (await open()).filter(({ sha }) => sha === commit),
    account: async () => (await api.send('GET', '/user', user, { doing: "ask for the token's account" })).login,
  };
}
