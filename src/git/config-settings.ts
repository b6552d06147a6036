import { resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { redactLogins, SHORTEST_TOKEN } from './logins.js';
import type { Settings } from './settings.js';

/** The config repository's address, and what Git needs to reach it. */
export type Access = { url: string; settings: Settings; variables: Record<string, string> };

// How to reach a server and who commits. The rest of a clone's settings describe that clone.
const CARRIED =
  /^((http|credential|url|ssh|protocol|user|author|committer|gpg)\.|core\.(sshcommand|askpass|gitproxy)$|commit\.gpgsign$)/;
const REMOTE = /^([a-z][a-z0-9+.-]*:\/\/|[^/\\]{2,}:)/i;
const WITH_LOGIN = /^(https?:\/\/)([^/]*)@([^/@]*)(.*)$/i;
const HELPER = `!f() { printf 'username=%s\\npassword=%s\\n' "$SHIP_GIT_USER" "$SHIP_GIT_PASSWORD"; }; f`;

/** `local` are the source clone's own settings, where a CI checkout leaves its credentials. */
export function accessTo(
  repository: string,
  dir: string,
  source: { local: Settings; url: string | undefined },
): Access {
  redactLogins('', repository);
  const [, scheme, login, host, path] = WITH_LOGIN.exec(repository) ?? [];
  const [user = '', ...password] = login?.split(':') ?? [];
  // A short name alone is no secret, and tells a credential helper which account is meant.
  const hasSecret = password.length > 0 || user.length >= SHORTEST_TOKEN;
  const url = hasSecret ? `${scheme}${host}${path}` : REMOTE.test(repository) ? repository : resolve(dir, repository);
  const isCarried = ([key, value]: Settings[number]) => {
    if (!/^http\.(.*\.)?extraheader$/.test(key)) return CARRIED.test(key);
    // A job's own header would override the login that was given, and one that names no server is for the clone's.
    return (
      !(hasSecret && /^authorization:/i.test(value)) && (key !== 'http.extraheader' || isSameServer(url, source.url))
    );
  };
  const settings = source.local.filter(isCarried);
  if (!hasSecret) return { url, settings, variables: {} };
  // Git puts a remote's address on a helper's command line, so the login goes by the environment.
  const helper = `credential.${scheme}${host}.helper`;
  return {
    url,
    settings: [...settings, [helper, ''], [helper, HELPER]],
    variables: { SHIP_GIT_USER: percentDecode(user), SHIP_GIT_PASSWORD: percentDecode(password.join(':')) },
  };
}

function isSameServer(url: string, other = ''): boolean {
  return (
    /^https?:/i.test(url) && URL.canParse(url) && URL.canParse(other) && new URL(url).origin === new URL(other).origin
  );
}
