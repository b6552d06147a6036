import { hash } from 'node:crypto';
import { isRecord, jsonObject } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';

export const OCI = {
  manifest: 'application/vnd.oci.image.manifest.v1+json',
  index: 'application/vnd.oci.image.index.v1+json',
  config: 'application/vnd.oci.image.config.v1+json',
  layer: 'application/vnd.oci.image.layer.v1.tar+gzip',
  empty: 'application/vnd.oci.empty.v1+json',
};

export const DOCKER = {
  manifest: 'application/vnd.docker.distribution.manifest.v2+json',
  index: 'application/vnd.docker.distribution.manifest.list.v2+json',
  layer: 'application/vnd.docker.image.rootfs.diff.tar.gzip',
};

export type Platform = { os: string; architecture: string; variant?: string };

export type Descriptor = {
  mediaType: string;
  digest: string;
  size: number;
  artifactType?: string;
  annotations?: Record<string, string>;
  platform?: Platform;
};

export type ImageManifest = {
  config: Descriptor;
  layers: Descriptor[];
  artifactType?: string;
  subject?: Descriptor;
  annotations?: Record<string, string>;
};

export type ImageIndex = { manifests: Descriptor[] };

export type StoredManifest = { descriptor: Descriptor; content: ImageManifest | ImageIndex; bytes: Buffer };

/** Bytes that can be read from the start as often as an upload must be tried. */
export type Content = { descriptor: Descriptor; open(): Iterable<Buffer> | AsyncIterable<Buffer> };

export function isDigest(text: unknown): text is string {
  return typeof text === 'string' && /^sha256:[0-9a-f]{64}$/.test(text);
}

export function isTag(text: string): boolean {
  return /^\w[\w.-]{0,127}$/.test(text);
}

export function describeBytes(mediaType: string, bytes: Buffer): Descriptor {
  return { mediaType, digest: `sha256:${hash('sha256', bytes)}`, size: bytes.length };
}

export function jsonContent(mediaType: string, value: unknown): Content {
  const bytes = Buffer.from(JSON.stringify(value));
  return { descriptor: describeBytes(mediaType, bytes), open: () => [bytes] };
}

export function parseManifest(bytes: Buffer, reference: string): StoredManifest {
  const value = jsonObject(bytes) ?? {};
  const stored = (implied: string, content: StoredManifest['content']) => ({
    descriptor: describeBytes(typeof value.mediaType === 'string' ? value.mediaType : implied, bytes),
    content,
    bytes,
  });
  // Go writes an empty list as null.
  const [manifests, layers] = [value.manifests ?? [], value.layers ?? []];
  if ('manifests' in value && areDescriptors(manifests)) return stored(OCI.index, { ...value, manifests });
  if (isDescriptor(value.config) && areDescriptors(layers))
    return stored(OCI.manifest, { ...value, config: value.config, layers });
  throw new ShipError({
    reason: 'UnsupportedImage',
    message: `${reference} is not an OCI or Docker schema 2 image with SHA-256 digests`,
    remedy: 'Check the reference. An image in an older format must be pushed again with a current tool.',
  });
}

function isDescriptor(value: unknown): value is Descriptor {
  return isRecord(value) && typeof value.mediaType === 'string' && isDigest(value.digest) && Number(value.size) >= 0;
}

function areDescriptors(value: unknown): value is Descriptor[] {
  return Array.isArray(value) && value.every(isDescriptor);
}
