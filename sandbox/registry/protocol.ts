import { createHash } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';

export type Descriptor = {
  mediaType?: string;
  digest: string;
  size?: number;
  artifactType?: string;
  annotations?: Record<string, string>;
  platform?: { os?: string };
};

export type Manifest = Partial<Pick<Descriptor, 'mediaType' | 'artifactType' | 'annotations'>> & {
  config?: Descriptor;
  layers?: Descriptor[];
  manifests?: Descriptor[];
  subject?: Descriptor;
};

export type Repository = {
  blobs: Map<string, Buffer>;
  uploads: Map<string, Buffer>;
  manifests: Map<string, { bytes: Buffer; mediaType: string; parsed: Manifest }>;
  tags: Map<string, string>;
};

/** A request to `/v2/NAME/KIND/REFERENCE`. */
export type Call = {
  name: string;
  reference: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: Buffer;
  repository: Repository;
  repositories: Map<string, Repository>;
  referrers: boolean;
};

export type Answer = { status: number; headers?: Record<string, string>; body?: Buffer };

export const OCI_INDEX = 'application/vnd.oci.image.index.v1+json';
export const OCI_MANIFEST = 'application/vnd.oci.image.manifest.v1+json';

export function digestOf(bytes: Uint8Array | string): string {
  return `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
}

export function json(status: number, value: unknown, headers: Record<string, string> = {}): Answer {
  const body = Buffer.from(JSON.stringify(value));
  return { status, body, headers: { 'content-type': 'application/json', ...headers } };
}

export function refusal(status: number, code: string, message: string): Answer {
  return json(status, { errors: [{ code, message }] });
}
