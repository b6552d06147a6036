import { isTransient } from '../../system/http/network-error.js';
import { isTransientStatus } from '../../system/http/retry.js';
import type { Call } from '../../system/logger.js';
import { memoize, SharedWork } from '../../system/once.js';
import { backoffMs, retry } from '../../system/retry.js';
import { fullRepository } from '../image.js';
import { addressOf } from './address.js';
import { RegistryError, refusal } from './errors.js';
import {
  type Content,
  type Descriptor,
  type ImageIndex,
  type ImageManifest,
  OCI,
  parseManifest,
  type StoredManifest,
} from './formats.js';
import { type Known, RepositoryReader } from './repository-reader.js';
import { Transport } from './transport.js';

const UPLOAD_ATTEMPTS = 4;

/** One repository of a registry, to read and to write. */
export class Repository extends RepositoryReader {
  private readonly uploads = new SharedWork<void>();

  /** Uploads a blob unless it is there, from `send` if given. From then on, this process reads it from `content`. */
  async putBlob(content: Content, call: Call, send = content.open): Promise<void> {
    await this.ensureBlob({ descriptor: content.descriptor, open: send }, call);
    this.known.blobs.set(content.descriptor.digest, content);
  }

  /** As `putBlob`, for what is new almost every time: asking first would cost a round trip. */
  async putDocument(content: Content, call: Call): Promise<void> {
    await this.ensureBlob(content, call, { presumedNew: true });
    this.known.blobs.set(content.descriptor.digest, content);
  }

  /** `content` is a blob of `from`. Within one registry it is mounted, and never passes through this machine. */
  copyBlob(content: Content, from: RepositoryReader, call: Call): Promise<void> {
    return this.ensureBlob(content, call, { mountFrom: from.host === this.host ? from.path : undefined });
  }

  /** Writes an OCI manifest or index under `tag`, or under its digest alone. */
  putManifest(content: ImageManifest | ImageIndex, tag: string | undefined, call: Call): Promise<Descriptor> {
    const mediaType = 'manifests' in content ? OCI.index : OCI.manifest;
    const stored = parseManifest(Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, ...content })), this.name);
    return this.store(stored, tag ?? stored.descriptor.digest, call);
  }

  async tag(digest: string, tag: string, call: Call): Promise<void> {
    await this.store(await this.manifest(digest, call), tag, call);
  }

  private async store(stored: StoredManifest, version: string, { signal }: Call): Promise<Descriptor> {
    const { descriptor, bytes } = stored;
    const response = await this.transport.send({
      ...this.pushNeed(this.reference(version)),
      signal,
      method: 'PUT',
      target: `/v2/${this.path}/manifests/${version}`,
      headers: { 'content-type': descriptor.mediaType, 'content-length': String(bytes.length) },
      body: () => [bytes],
      expect: [200, 201, 202],
    });
    response.discard();
    this.known.manifests.set(descriptor.digest, stored);
    return descriptor;
  }

  private ensureBlob(
    content: Content,
    call: Call,
    { mountFrom, presumedNew }: { mountFrom?: string; presumedNew?: boolean } = {},
  ): Promise<void> {
    // A session that broke off may hold part of the blob, so each attempt starts a new one.
    const upload = async (attempt: number) => {
      if ((presumedNew && attempt === 1) || !(await this.hasBlob(content.descriptor, call)))
        await this.upload(content, call, mountFrom);
    };
    return this.uploads.get(content.descriptor.digest, call, () =>
      retry(upload, {
        signal: call.signal,
        attempts: UPLOAD_ATTEMPTS,
        when: (error) => isTransient(error) || (error instanceof RegistryError && isTransientStatus(error.status)),
        waitMs: (failures, error) => (error instanceof RegistryError ? error.waitMs : 0) + backoffMs(failures),
      }),
    );
  }

  private async upload(content: Content, { signal }: Call, mountFrom?: string): Promise<void> {
    const { digest, size } = content.descriptor;
    const need = this.pushNeed(this.reference(digest));
    const mounting = mountFrom !== undefined;
    const session = await this.transport.send({
      ...need,
      scopes: mounting ? [...need.scopes, `repository:${mountFrom}:pull`] : need.scopes,
      signal,
      method: 'POST',
      target: `/v2/${this.path}/blobs/uploads/${mounting ? `?${new URLSearchParams({ mount: digest, from: mountFrom })}` : ''}`,
      headers: { 'content-length': '0' },
      expect: mounting ? [201, 202, 400, 401, 403, 404, 405] : [202],
    });
    const { location } = session.headers;
    if (session.status === 202 && !location) throw await refusal(this.host, 'say where an upload goes', session);
    session.discard();
    if (session.status === 201) return;
    if (session.status !== 202 || !location) return this.upload(content, { signal });
    const target = new URL(location, session.url);
    // The registry's own query may be signed, so it is left exactly as it came.
    target.search += `${target.search ? '&' : ''}digest=${encodeURIComponent(digest)}`;
    const headers = { 'content-type': 'application/octet-stream', 'content-length': String(size) };
    const put = { method: 'PUT' as const, target, headers, body: () => content.open(), attempts: 1 };
    (await this.transport.send({ ...need, ...put, signal, expect: [201, 204] })).discard();
  }
}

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
