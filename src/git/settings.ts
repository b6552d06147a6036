import type { Git } from './git.js';
import { concealLogins } from './logins.js';

/** Git's effective configuration, in the order in which it is read. */
export type Settings = [key: string, value: string][];

export async function readSettings(git: Git): Promise<Settings> {
  return (await git.fields(['config', '--list', '-z'])).map((entry) => {
    const [key = '', ...lines] = entry.split('\n');
    const value = lines.length > 0 ? lines.join('\n') : 'true';
    concealLogins(key, value);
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

export function isPartialClone(settings: Settings): boolean {
  return settings.some(([key]) => /^(remote\..*\.promisor|extensions\.partialclone)$/.test(key));
}
