import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import type { Call } from '../../system/logger.js';
import { branchOf } from '../branch-name.js';
import { Api } from './api.js';
import { gitea, github } from './github.js';
import { gitlab } from './gitlab.js';
import type { GitHost, HostAddress } from './host.js';
import { ciServer } from './servers.js';

/** Sends nothing until it is asked something. */
export function openGitHost(address: HostAddress, env: NodeJS.ProcessEnv, call?: Call): GitHost {
  return { github, gitlab, gitea }[address.kind](new Api(address, env, call?.signal));
}

/** `base` is the branch that it would be merged into. */
type CurrentPullRequest = { host: GitHost; repository: string; number: number; base: string };

type Job = { repository?: string; number?: number; base?: string; sha?: string; branch?: string };

const event = z.object({ pull_request: z.object({ number: z.int(), base: z.object({ ref: z.string() }) }) });

/**
 * The pull request that this job of GitHub Actions, GitLab CI or Gitea Actions runs for.
 * Only a job that was started by a push asks the Git server, and only if it has a token.
 */
export async function currentPullRequest(env: NodeJS.ProcessEnv): Promise<CurrentPullRequest | undefined> {
  const server = ciServer(env);
  if (!server) return undefined;
  const { repository, number, base, sha, branch } = server.kind === 'gitlab' ? gitlabJob(env) : await actionsJob(env);
  if (!repository) return undefined;
  const host = openGitHost({ kind: server.kind, api: server.api, repository }, env);
  if (number && base) return { host, repository, number, base };
  if (!sha || host.tokenMissing) return undefined;
  // A commit is also in every pull request that is stacked on its own, and the branch may have moved on since.
  const candidates = branch ? await host.from(branch) : await host.holding(sha);
  const [found] = candidates.filter(({ fromFork }) => !branch || !fromFork).sort((a, b) => a.number - b.number);
  return found && { host, repository, number: found.number, base: found.base };
}

function gitlabJob(env: NodeJS.ProcessEnv): Job {
  return {
    // A fork's pipeline runs in another project than the merge request is in.
    repository: env.CI_MERGE_REQUEST_PROJECT_PATH || env.CI_PROJECT_PATH,
    number: Number(env.CI_MERGE_REQUEST_IID),
    base: env.CI_MERGE_REQUEST_TARGET_BRANCH_NAME,
    sha: env.CI_COMMIT_SHA,
    branch: env.CI_COMMIT_BRANCH,
  };
}

async function actionsJob(env: NodeJS.ProcessEnv): Promise<Job> {
  // With `pull_request_target` only the event's file has the number.
  const payload = await readFile(env.GITHUB_EVENT_PATH ?? '', 'utf8')
    .then((text) => event.parse(JSON.parse(text)).pull_request)
    .catch(() => undefined);
  return {
    repository: env.GITHUB_REPOSITORY,
    number: payload?.number ?? Number(/^refs\/pull\/(\d+)\//.exec(env.GITHUB_REF ?? '')?.[1]),
    base: payload?.base.ref ?? env.GITHUB_BASE_REF,
    sha: env.GITHUB_SHA,
    branch: branchOf(env.GITHUB_REF),
  };
}
