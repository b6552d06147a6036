import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { pause } from '../../system/abort.js';
import { ShipError } from '../../system/errors.js';
import { isTransient } from '../../system/http/network-error.js';
import type { Call } from '../../system/logger.js';
import { backoffMs } from '../../system/retry.js';
import { withholds } from './auth.js';
import { type Content, type Descriptor, DOCKER, isDigest, OCI, parseManifest, type StoredManifest } from './formats.js';
import type { RegistryRequest, RegistryResponse, Transport } from './transport.js';

/** What this process knows a repository to hold, by digest. Tags can move, and are never remembered. */
export type Known = { manifests: Map<string, StoredManifest>; blobs: Map<string, Content>; lacksReferrers?: boolean };

const ACCEPT = [OCI.manifest, OCI.index, DOCKER.manifest, DOCKER.index].join(', ');
const LONGEST_MANIFEST = 4 * 1024 * 1024;
const LONGEST_DOCUMENT = 128 * 1024 * 1024;
const DOWNLOAD_ATTEMPTS = 4;

/** One repository of a registry. It sends GET and HEAD alone. */
export class RepositoryReader {
  readonly host: string;
  readonly name: string;

  constructor(
    protected readonly transport: Transport,
    readonly path: string,
    protected readonly known: Known,
  ) {
    this.host = transport.host;
    this.name = `${transport.host}/${path}`;
  }

  /** `version` is a tag or a digest. Undefined where the registry has no such thing. */
  async find(version: string, call: Call): Promise<StoredManifest | undefined> {
    const known = this.known.manifests.get(version);
    if (known) return known;
    const what = this.reference(version);
    const response = await this.read(`manifests/${version}`, what, {
      ...call,
      expect: [200, 404],
      whole: LONGEST_MANIFEST,
    });
    if (response.status === 404) return undefined;
    const stored = parseManifest(await response.buffer(), what);
    if (isDigest(version) && stored.descriptor.digest !== version) throw corrupt(what);
    this.known.manifests.set(stored.descriptor.digest, stored);
    return stored;
  }

  async manifest(version: string, call: Call): Promise<StoredManifest> {
    const stored = await this.find(version, call);
    if (stored) return stored;
    throw new ShipError({
      reason: 'ImageNotFound',
      message: `${this.reference(version)} is not in the registry`,
      remedy: 'Check the reference, and that the image has been pushed.',
    });
  }

  /** Streams a blob, going on where a cut download stopped. Throws at the end if it does not match its digest. */
  async *blob({ digest, size }: Descriptor, call: Call): AsyncGenerator<Buffer> {
    const local = this.known.blobs.get(digest);
    if (local) return yield* local.open();
    const what = this.reference(digest);
    const hash = createHash('sha256');
    let received = 0;
    for (let attempt = 1; received < size; attempt++) {
      const headers = received ? { range: `bytes=${received}-${size - 1}` } : undefined;
      const response = await this.read(`blobs/${digest}`, what, { ...call, headers, expect: [200, 206] });
      let position = response.status === 206 ? received : 0;
      try {
        for await (const chunk of response.body) {
          const fresh = chunk.subarray(received - position);
          position += chunk.length;
          received += fresh.length;
          if (received > size) throw corrupt(what);
          hash.update(fresh);
          if (fresh.length) yield fresh;
        }
        break;
      } catch (error) {
        if (!isTransient(error) || attempt === DOWNLOAD_ATTEMPTS) throw error;
        await pause(backoffMs(attempt), call.signal);
      }
    }
    if (`sha256:${hash.digest('hex')}` !== digest) throw corrupt(what);
  }

  /** A blob that is needed whole, such as a configuration or a signature. */
  async document(descriptor: Descriptor, call: Call): Promise<Buffer> {
    if (descriptor.size <= LONGEST_DOCUMENT) return buffer(this.blob(descriptor, call));
    throw new ShipError({
      reason: 'AnswerTooLarge',
      message: `${this.reference(descriptor.digest)} is a document of more than 128 MiB`,
      remedy: 'Check that the reference names an image.',
    });
  }

  async hasBlob({ digest }: Descriptor, call: Call): Promise<boolean> {
    if (this.known.blobs.has(digest)) return true;
    const options = { ...call, method: 'HEAD' as const, expect: [200, 404] };
    const response = await this.read(`blobs/${digest}`, this.reference(digest), options);
    response.discard();
    return response.status === 200;
  }

  /** What the referrers API lists for `digest`. Undefined where the registry has no such API. */
  async referrers(digest: string, call: Call): Promise<Descriptor[] | undefined> {
    if (this.known.lacksReferrers) return undefined;
    const what = `what is attached to ${this.reference(digest)}`;
    const found: Descriptor[] = [];
    const seen = new Set<string>();
    for (let page = `referrers/${digest}`; !seen.has(page); ) {
      const expect = seen.size ? [200] : [200, 400, 404, 405, 406];
      const response = await this.read(page, what, { ...call, expect, whole: LONGEST_MANIFEST });
      seen.add(page);
      this.known.lacksReferrers = response.status !== 200 || !response.headers['content-type']?.includes('json');
      if (this.known.lacksReferrers) return undefined;
      const { content } = parseManifest(await response.buffer(), what);
      if ('manifests' in content) found.push(...content.manifests);
      const next = /<([^>]+)>\s*;\s*rel="?next/.exec(String(response.headers.link))?.[1];
      if (next) page = new URL(next, response.url).href;
    }
    return found;
  }

  /** Proves that the registry answers and takes the login. Only a token can show a right to push without using it. */
  async checkAccess(push: boolean, call: Call): Promise<void> {
    const need = push ? this.pushNeed(this.name) : this.pullNeed(this.name);
    const target = `/v2/${this.path}/manifests/latest`;
    const headers = { accept: ACCEPT };
    (await this.transport.send({ ...call, ...need, method: 'HEAD', target, headers, expect: [200, 404] })).discard();
    const { auth } = this.transport;
    if (push && withholds(await auth.header(need, call), this.path, 'push'))
      throw await auth.denial(need.action, 403, 'its token allows no push');
  }

  reference(version: string): string {
    return `${this.name}${isDigest(version) ? '@' : ':'}${version}`;
  }

  protected pushNeed(what: string) {
    return { scopes: [`repository:${this.path}:pull,push`], action: `take a push of ${what}` };
  }

  private pullNeed(what: string) {
    // Some registries show a repository that is yet to be made only to whoever may make it.
    const otherScopes = this.pushNeed(what).scopes;
    return { scopes: [`repository:${this.path}:pull`], otherScopes, action: `show ${what}` };
  }

  private read(
    address: string,
    what: string,
    options: Pick<RegistryRequest, 'signal' | 'headers' | 'expect' | 'whole'> & { method?: 'HEAD' },
  ): Promise<RegistryResponse> {
    const { signal, expect, whole, method = 'GET' } = options;
    const target = URL.canParse(address) ? address : `/v2/${this.path}/${address}`;
    const headers = { accept: `${ACCEPT}, */*`, ...options.headers };
    return this.transport.send({ ...this.pullNeed(what), signal, method, target, headers, expect, whole });
  }
}

function corrupt(what: string): ShipError {
  return new ShipError({
    reason: 'DigestMismatch',
    message: `What the registry sent for ${what} does not match its digest`,
    remedy: 'The registry, or a proxy before it, holds damaged data. Push the image again.',
  });
}
