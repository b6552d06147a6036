import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { allowsPlainHttp } from '../../image/registry/address.js';
import { isRecord, valueAt } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
import { scratchFolder } from '../../system/paths.js';
import { addSecret } from '../../system/redact.js';
import { readValue } from '../../system/yaml/read.js';
import { helm } from './helm.js';

export type Fetching = Call & { insecureRegistries?: string[] };

/**
 * A list of chart repositories that holds just `addresses`, in order, with the logins of the user's own list. So no one
 * need run `helm repo add`, no other repository is asked, and no login is on a command line.
 */
export async function repositoryList(addresses: string[], { signal }: Call) {
  const wanted = [...new Set(addresses)].filter((address) => address && !/^(oci|file):/.test(address));
  const own = wanted.length > 0 ? (await helm(['env', 'HELM_REPOSITORY_CONFIG'], { signal })).trim() : '';
  const listed = existsSync(own) && valueAt(readValue(readFileSync(own, 'utf8'), own), ['repositories']);
  const known = Array.isArray(listed) ? listed.filter(isRecord) : [];
  const bare = (url: unknown) => String(url).replace(/\/$/, '');
  const repositories = wanted.flatMap((address, index): Record<string, unknown>[] => {
    const entry = known.find(
      ({ name, url }) => bare(url) === bare(address) || name === address.replace(/^(@|alias:)/, ''),
    );
    if (typeof entry?.password === 'string') addSecret(entry.password);
    if (entry) return [entry];
    return address.includes('://') ? [{ name: `ship-${index}`, ...withLogin(address) }] : [];
  });
  const cache = scratchFolder('repositories');
  const file = join(cache, 'repositories.yaml');
  writeFileSync(file, JSON.stringify({ repositories }));
  return {
    names: repositories.map(({ name }) => String(name)),
    env: { HELM_REPOSITORY_CONFIG: file, HELM_REPOSITORY_CACHE: cache },
  };
}

/** Helm has one switch for all registries of a command. */
export function plainHttp(addresses: string[], { insecureRegistries = [] }: Fetching): string[] {
  const hosts = addresses.flatMap((address) => /^oci:\/\/([^/]+)/.exec(address)?.[1] ?? []);
  return hosts.length > 0 && hosts.every((host) => allowsPlainHttp(host, insecureRegistries)) ? ['--plain-http'] : [];
}

function withLogin(address: string) {
  if (!URL.canParse(address)) return { url: address };
  const { username, password } = new URL(address);
  if (!username) return { url: address };
  addSecret(decodeURIComponent(password));
  return {
    url: address.replace(/\/\/[^/]*@/, '//'),
    username: decodeURIComponent(username),
    password: decodeURIComponent(password),
  };
}
