import type { Call } from '../../system/logger.js';
import type { Api } from './api.js';
import { github, pull, user } from './github.js';
import type { GitHost } from './host.js';

/** Gitea writes as GitHub does, but cannot search for an open pull request by branch or commit. */
export function gitea(api: Api): GitHost {
  const open = (call?: Call) =>
    api.list(`/repos/${api.address.repository}/pulls?state=open&sort=oldest&limit=50`, pull.array(), {
      ...call,
      doing: 'list pull requests',
    });
  return {
    ...github(api),
    // Gitea states no limit, but a proxy in front of it commonly refuses a request of more than 1 MiB.
    longestBody: 500_000,
    from: async (branch, call) => (await open(call)).filter(({ head }) => head === branch),
    holding: async (commit, call) => (await open(call)).filter(({ sha }) => sha === commit),
    account: async (call) =>
      (await api.send('GET', '/user', user, { ...call, doing: "ask for the token's account" })).login,
  };
}
