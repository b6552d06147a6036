import { UsageError } from '../../system/errors.js';
import type { HostAddress, HostKind } from './host.js';
import { apiOf, isHostedGitHub, knownServers } from './servers.js';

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
