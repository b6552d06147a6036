import { randomUUID } from 'node:crypto';
import { type Answer, type Call, digestOf, refusal } from './protocol.js';

const unknownUpload = () => refusal(404, 'BLOB_UPLOAD_UNKNOWN', 'blob upload unknown to registry');

export function getBlob({ repository, reference }: Call): Answer {
  const body = repository.blobs.get(reference);
  if (!body) return refusal(404, 'BLOB_UNKNOWN', 'blob unknown to registry');
  const headers = { 'content-type': 'application/octet-stream', 'docker-content-digest': reference };
  return { status: 200, headers, body };
}

/** Mounts a blob of another repository, takes a whole blob, or opens an upload. */
export function startUpload(call: Call): Answer {
  const mount = call.query.get('mount') ?? '';
  const mounted = call.repositories.get(call.query.get('from') ?? '')?.blobs.get(mount);
  if (mounted) return store(call, mounted, mount);
  if (call.query.has('digest')) return store(call, call.body, call.query.get('digest'));
  return hold({ ...call, reference: randomUUID() }, Buffer.alloc(0));
}

export function continueUpload(call: Call): Answer {
  return append(call, (bytes) => hold(call, bytes));
}

export function finishUpload(call: Call): Answer {
  return append(call, (bytes) => {
    call.repository.uploads.delete(call.reference);
    return store(call, bytes, call.query.get('digest'));
  });
}

export function uploadStatus(call: Call): Answer {
  const bytes = call.repository.uploads.get(call.reference);
  return bytes ? { ...hold(call, bytes), status: 204 } : unknownUpload();
}

export function cancelUpload({ repository, reference }: Call): Answer {
  return repository.uploads.delete(reference) ? { status: 204 } : unknownUpload();
}

function append(call: Call, next: (bytes: Buffer) => Answer): Answer {
  const held = call.repository.uploads.get(call.reference);
  if (!held) return unknownUpload();
  const range = call.headers['content-range'];
  if (range && Number.parseInt(range, 10) !== held.length)
    return refusal(416, 'BLOB_UPLOAD_INVALID', `the next chunk starts at ${held.length}`);
  return next(Buffer.concat([held, call.body]));
}

function hold({ name, repository, reference }: Call, bytes: Buffer): Answer {
  repository.uploads.set(reference, bytes);
  const range = `0-${Math.max(0, bytes.length - 1)}`;
  return { status: 202, headers: { location: `/v2/${name}/blobs/uploads/${reference}`, range } };
}

function store({ name, repository }: Call, bytes: Buffer, digest: string | null): Answer {
  if (digest !== digestOf(bytes)) return refusal(400, 'DIGEST_INVALID', 'the digest does not match the content');
  repository.blobs.set(digest, bytes);
  return { status: 201, headers: { location: `/v2/${name}/blobs/${digest}`, 'docker-content-digest': digest } };
}
