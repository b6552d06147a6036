import { UsageError } from '../../system/errors.js';
import { isLoopback } from '../../system/http/proxy.js';
import { addSecret } from '../../system/redact.js';
import type { HostAddress, HostKind } from './host.js';

/** A Git server, and the variables whose tokens belong to it. */
type Server = { kind: HostKind; web: URL; api: string; variables: string[] };

export const TITLES = { github: 'GitHub', gitlab: 'GitLab', gitea: 'Gitea' };
const ENTERPRISE_TOKENS = ['GH_ENTERPRISE_TOKEN', 'GITHUB_ENTERPRISE_TOKEN'];

/** The Git server that runs this CI job. Gitea's runner also sets GitHub's variables. */
export function ciServer(env: NodeJS.ProcessEnv): Omit<Server, 'variables'> | undefined {
  if (env.GITEA_ACTIONS || env.FORGEJO_ACTIONS) return at('gitea', env.GITHUB_SERVER_URL, env.GITHUB_API_URL);
  if (env.GITHUB_ACTIONS) return at('github', env.GITHUB_SERVER_URL, env.GITHUB_API_URL);
  return env.GITLAB_CI ? at('gitlab', env.CI_SERVER_URL, env.CI_API_V4_URL) : undefined;
}

/** Only the environment says where a token belongs: ship.yaml, which a pull request can change, never does. */
function knownServers(env: NodeJS.ProcessEnv): Server[] {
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

function apiOf(kind: HostKind, web: URL): string {
  if (kind === 'github' && isHostedGitHub(web)) return `https://api.${web.host}`;
  const version = { github: 'v3', gitlab: 'v4', gitea: 'v1' }[kind];
  return `${web.origin}${web.pathname.replace(/\/+$/, '')}/api/${version}`;
}

function isHostedGitHub({ hostname }: URL): boolean {
  return hostname === 'github.com' || hostname.endsWith('.ghe.com');
}

function at(kind: HostKind, address: string | undefined, api?: string) {
  const whole = address && (/^https?:\/\//i.test(address) ? address : `https://${address}`);
  if (!whole || !URL.canParse(whole)) return undefined;
  const web = new URL(whole);
  return { kind, web, api: api?.replace(/\/+$/, '') || apiOf(kind, web) };
}

const SCP_LIKE = /^(?:[^@/]+@)?([^:/\\]{2,}):(?!\/\/)(.+)$/;
// These take SSH on port 443.
const SSH_ALIAS = /^(ssh(?=\.github\.com$)|altssh(?=\.gitlab\.com$))\./;

/** The Git server and repository that a Git remote's address stands for. `remote` holds no login. */
export function addressOf(
  remote: string,
  given: { forge?: HostKind; api?: string },
  env: NodeJS.ProcessEnv,
): HostAddress {
  const whole = remote.replace(SCP_LIKE, 'ssh://$1/$2');
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (!url?.hostname)
    throw unknown(
      `${remote} is not the address of a repository on GitHub, GitLab or Gitea`,
      'Use its HTTPS or SSH address.',
    );
  const overHttp = /^https?:$/.test(url.protocol);
  const hostname = url.hostname.toLowerCase().replace(SSH_ALIAS, '');
  const server = knownServers(env).find(
    ({ kind, web }) => kind === (given.forge ?? kind) && (overHttp ? web.host === url.host : web.hostname === hostname),
  );
  const web = new URL(overHttp ? url.origin : `https://${hostname}`);
  const kind = given.forge ?? server?.kind ?? (isHostedGitHub(web) ? 'github' : undefined);
  if (!kind)
    throw unknown(
      `Ship cannot tell whether ${web.host} is GitHub, GitLab or Gitea`,
      'Set git.forge to github, gitlab or gitea in ship.yaml.',
    );
  const api = given.api?.replace(/\/+$/, '') ?? server?.api ?? apiOf(kind, web);

  // A Git server may be served from a folder, which its HTTP remotes start with.
  const folder = overHttp ? new URL(api).pathname.replace(/\/api\/v\d$|\/$/, '') : '';
  const path = url.pathname.startsWith(`${folder}/`) ? url.pathname.slice(folder.length) : url.pathname;
  const parts = path
    .replace(/\.git\/*$/, '')
    .split('/')
    .filter(Boolean);
  if (parts.length < 2 || (parts.length > 2 && kind !== 'gitlab'))
    throw unknown(`${remote} does not end in OWNER/NAME`, 'If the Git server is served from a folder, set git.api.');
  return { kind, api, repository: parts.join('/') };
}

function unknown(message: string, remedy: string): UsageError {
  return new UsageError({ reason: 'UnknownForge', message, remedy });
}
