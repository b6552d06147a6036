import { isLoopback } from '../../system/http/proxy.js';
import { addSecret } from '../../system/redact.js';
import type { HostAddress, HostKind } from './host.js';

/** A Git server, and the variables whose tokens belong to it. */
export type Server = { kind: HostKind; web: URL; api: string; variables: string[] };

export const TITLES = { github: 'GitHub', gitlab: 'GitLab', gitea: 'Gitea' };
const ENTERPRISE_TOKENS = ['GH_ENTERPRISE_TOKEN', 'GITHUB_ENTERPRISE_TOKEN'];

/** The Git server that runs this CI job. Gitea's runner also sets GitHub's variables. */
export function ciServer(env: NodeJS.ProcessEnv): Omit<Server, 'variables'> | undefined {
  if (env.GITEA_ACTIONS || env.FORGEJO_ACTIONS) return at('gitea', env.GITHUB_SERVER_URL, env.GITHUB_API_URL);
  if (env.GITHUB_ACTIONS) return at('github', env.GITHUB_SERVER_URL, env.GITHUB_API_URL);
  return env.GITLAB_CI ? at('gitlab', env.CI_SERVER_URL, env.CI_API_V4_URL) : undefined;
}

/** Only the environment says where a token belongs: ship.yaml, which a pull request can change, never does. */
export function knownServers(env: NodeJS.ProcessEnv): Server[] {
  const ci = ciServer(env);
  const job = (kind: HostKind) => (ci?.kind === kind ? ci : undefined);
  const github = at('github', env.GH_HOST) ?? job('github');
  const hosted = github && isHostedGitHub(github.web) ? github : at('github', 'github.com');
  const owners: [typeof ci, string[]][] = [
    [hosted, ['GH_TOKEN']],
    [github !== hosted ? github : undefined, ENTERPRISE_TOKENS],
    [at('gitlab', env.GITLAB_HOST) ?? job('gitlab') ?? at('gitlab', 'gitlab.com'), ['GITLAB_TOKEN', 'GL_TOKEN']],
    [at('gitea', env.GITEA_HOST) ?? job('gitea'), ['GITEA_TOKEN']],
    [job('github') ?? job('gitea') ?? hosted, ['GITHUB_TOKEN']],
    [ci, []],
    [at('github', 'github.com'), []],
    [at('gitlab', 'gitlab.com'), []],
    [at('gitea', 'gitea.com'), []],
    [at('gitea', 'codeberg.org'), []],
  ];
  return owners.flatMap(([server, variables]) => (server ? [{ ...server, variables }] : []));
}

/** The token that belongs to this Git server. It goes over plain HTTP only where its server is named so, or on loopback. */
export function tokenFor({ kind, api }: HostAddress, env: NodeJS.ProcessEnv): string | undefined {
  const url = new URL(api);
  const isIt = (other: URL) => other.origin === url.origin || (other.host === url.host && isLoopback(url));
  const token = knownServers(env)
    .filter((server) => server.kind === kind && isIt(new URL(server.api)))
    .flatMap(({ variables }) => variables.map((name) => env[name]?.trim()))
    .find(Boolean);
  addSecret(token);
  return token;
}

/** The variables to set, for a Git server that has no token. */
export function tokenAdvice({ kind, api }: HostAddress, env: NodeJS.ProcessEnv): string {
  const url = new URL(api);
  const own = knownServers(env).filter((server) => server.kind === kind && new URL(server.api).origin === url.origin);
  const variables = own.flatMap((server) => server.variables);
  if (variables.length > 0) return `Set ${variables.at(kind === 'github' ? -1 : 0)}`;
  const host = url.protocol === 'https:' ? url.host.replace(/^api\./, '') : url.origin;
  if (kind !== 'github') return `Set ${kind.toUpperCase()}_TOKEN, and ${kind.toUpperCase()}_HOST=${host}`;
  return `Set ${isHostedGitHub(new URL(`https://${url.host.replace(/^api\./, '')}`)) ? 'GH_TOKEN' : 'GH_ENTERPRISE_TOKEN'}, and GH_HOST=${host}`;
}

export function apiOf(kind: HostKind, web: URL): string {
  if (kind === 'github' && isHostedGitHub(web)) return `https://api.${web.host}`;
  const version = { github: 'v3', gitlab: 'v4', gitea: 'v1' }[kind];
  return `${web.origin}${web.pathname.replace(/\/+$/, '')}/api/${version}`;
}

export function isHostedGitHub({ hostname }: URL): boolean {
  return hostname === 'github.com' || hostname.endsWith('.ghe.com');
}

function at(kind: HostKind, address: string | undefined, api?: string) {
  const whole = address && (/^https?:\/\//i.test(address) ? address : `https://${address}`);
  if (!whole || !URL.canParse(whole)) return undefined;
  const web = new URL(whole);
  return { kind, web, api: api?.replace(/\/+$/, '') || apiOf(kind, web) };
}
