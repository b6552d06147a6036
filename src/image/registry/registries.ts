import { memoize } from '../../system/once.js';
import { fullRepository } from '../image.js';
import { addressOf } from './address.js';
import { Repository } from './repository.js';
import { type Known, RepositoryReader } from './repository-reader.js';
import { Transport } from './transport.js';

export interface RegistryReader {
  /** `name` is written as in a manifest, without tag or digest. */
  repository(name: string): RepositoryReader;
}

export interface Registries extends RegistryReader {
  repository(name: string): Repository;
  /** Shares logins and connections, but its repositories have no method that writes. */
  readOnly(): RegistryReader;
}

/** Nothing is read or sent until a repository is used. `insecure` hosts may speak plain HTTP. */
export function openRegistries({ insecure }: { insecure: string[] }): Registries {
  const transportTo = memoize((host: string) => new Transport(host, insecure));
  const open = memoize((name: string) => {
    const { host, path } = addressOf(name);
    const known: Known = { manifests: new Map(), blobs: new Map() };
    const transport = transportTo(host);
    return { reader: new RepositoryReader(transport, path, known), writer: new Repository(transport, path, known) };
  }, fullRepository);
  return {
    repository: (name) => open(name).writer,
    readOnly: () => ({ repository: (name) => open(name).reader }),
  };
}
