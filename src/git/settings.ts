import { resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import type { Git } from './git.js';
import { redactLogins, SHORTEST_TOKEN, withoutLogins } from './logins.js';

/** Git's effective configuration, in the order in which it is read. */
export type Settings = [key: string, value: string][];

export async function readSettings(git: Git): Promise<Settings> {
  return (await git.fields(['config', '--list', '-z'])).map((entry) => {
    const [key = '', ...lines] = entry.split('\n');
    const value = lines.length > 0 ? lines.join('\n') : 'true';
    redactLogins(key, value);
    return [key, value];
  });
}

export function setting(settings: Settings, key: string): string | undefined {
  return settings.findLast(([name]) => name === key)?.[1];
}

export function isOn(value: string | undefined): boolean {
  return value !== undefined && !/^(false|no|off|0|)$/i.test(value);
}

/** The remote that `branch` tracks; otherwise `origin`, or the first. */
export function remoteOf(settings: Settings, branch: string | undefined): string | undefined {
  const remotes = settings.flatMap(([key]) => /^remote\.([^-].*)\.url$/.exec(key)?.[1] ?? []);
  const tracked = branch && setting(settings, `branch.${branch}.remote`);
  return [tracked, 'origin', ...remotes].find((name) => name && remotes.includes(name));
}

/** Without any login. */
export function urlOf(settings: Settings, remote: string): string | undefined {
  const url = setting(settings, `remote.${remote}.url`);
  return url && withoutLogins(url);
}

/** Settings as variables, so that no credential is written to disk or stands on a command line. */
export function asVariables(settings: Settings): Record<string, string> {
  const variables = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(settings.length) };
}

/** Those of `settings` that `seen` lacks. A header given twice would be sent twice. */
export function without(settings: Settings, seen: Settings): Settings {
  const unmatched = [...seen];
  return settings.filter(([key, value]) => {
    const index = unmatched.findIndex((other) => other[0] === key && other[1] === value);
    if (index >= 0) unmatched.splice(index, 1);
    return index < 0;
  });
}

export function isPartialClone(settings: Settings): boolean {
  return settings.some(([key]) => /^(remote\..*\.promisor|extensions\.partialclone)$/.test(key));
}

/** The config repository's address, and what Git needs to reach it. */
type Access = { url: string; settings: Settings; variables: Record<string, string> };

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
