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
  const transports = new Map<string, Transport>();
  const repositories = new Map<string, { reader: RepositoryReader; writer: Repository }>();
  function open(name: string) {
    const { host, path } = addressOf(name);
    let pair = repositories.get(`${host}/${path}`);
    if (!pair) {
      const transport = transports.get(host) ?? new Transport(host, insecure);
      const known: Known = { manifests: new Map(), blobs: new Map() };
      pair = { reader: new RepositoryReader(transport, path, known), writer: new Repository(transport, path, known) };
      transports.set(host, transport);
      repositories.set(`${host}/${path}`, pair);
    }
    return pair;
  }
  return {
    repository: (name) => open(name).writer,
    readOnly: () => ({ repository: (name) => open(name).reader }),
  };
}
