import type { Git } from './git.js';
import { redactLogins, withoutLogins } from './logins.js';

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
