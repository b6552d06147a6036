import { type Answer, type Call, digestOf, json, type Manifest, OCI_INDEX, refusal } from './protocol.js';

const unknownManifest = () => refusal(404, 'MANIFEST_UNKNOWN', 'manifest unknown');

export function getManifest({ repository, reference }: Call): Answer {
  const digest = repository.tags.get(reference) ?? reference;
  const manifest = repository.manifests.get(digest);
  if (!manifest) return unknownManifest();
  const headers = { 'content-type': manifest.mediaType, 'docker-content-digest': digest };
  return { status: 200, headers, body: manifest.bytes };
}

export function putManifest({ name, repository, reference, body, headers, referrers }: Call): Answer {
  const digest = digestOf(body);
  const byDigest = reference.includes(':');
  if (byDigest && reference !== digest) return refusal(400, 'DIGEST_INVALID', 'the digest does not match the content');
  if (!byDigest && !/^\w[\w.-]{0,127}$/.test(reference)) return refusal(400, 'MANIFEST_INVALID', 'invalid tag');
  const parsed = parse(body);
  const mediaType = headers['content-type'] ?? parsed?.mediaType;
  if (!parsed || !mediaType) return refusal(400, 'MANIFEST_INVALID', 'manifest invalid');
  const missing =
    [parsed.config ?? [], parsed.layers ?? []].flat().find((blob) => !repository.blobs.has(blob.digest)) ??
    parsed.manifests?.find((child) => !repository.manifests.has(child.digest));
  if (missing) return refusal(400, 'MANIFEST_BLOB_UNKNOWN', `${missing.digest} is unknown to the registry`);

  repository.manifests.set(digest, { bytes: body, mediaType, parsed });
  if (!byDigest) repository.tags.set(reference, digest);
  const subject = referrers && parsed.subject ? { 'oci-subject': parsed.subject.digest } : undefined;
  const location = `/v2/${name}/manifests/${digest}`;
  return { status: 201, headers: { location, 'docker-content-digest': digest, ...subject } };
}

export function deleteManifest({ repository, reference }: Call): Answer {
  if (!repository.tags.delete(reference) && !repository.manifests.delete(reference)) return unknownManifest();
  for (const [tag, digest] of repository.tags) if (digest === reference) repository.tags.delete(tag);
  return { status: 202 };
}

export function listTags({ name, repository, query }: Call): Answer {
  if (repository.manifests.size === 0) return refusal(404, 'NAME_UNKNOWN', 'repository name not known to registry');
  const rest = [...repository.tags.keys()].sort().filter((tag) => tag > (query.get('last') ?? ''));
  const tags = rest.slice(0, Number(query.get('n') ?? rest.length));
  const link = `</v2/${name}/tags/list?n=${tags.length}&last=${tags.at(-1)}>; rel="next"`;
  return json(200, { name, tags }, tags.length > 0 && tags.length < rest.length ? { link } : {});
}

export function listReferrers({ repository, reference, query, referrers }: Call): Answer {
  if (!referrers) return refusal(404, 'UNSUPPORTED', 'this registry has no referrers API');
  const wanted = query.get('artifactType');
  const manifests = [...repository.manifests]
    .filter(([, { parsed }]) => parsed.subject?.digest === reference)
    .map(([digest, { bytes, mediaType, parsed }]) => ({
      mediaType,
      digest,
      size: bytes.length,
      artifactType: parsed.artifactType ?? parsed.config?.mediaType,
      annotations: parsed.annotations,
    }))
    .filter(({ artifactType }) => !wanted || artifactType === wanted);
  const headers = { 'content-type': OCI_INDEX, ...(wanted && { 'oci-filters-applied': 'artifactType' }) };
  return json(200, { schemaVersion: 2, mediaType: OCI_INDEX, manifests }, headers);
}

function parse(body: Buffer): Manifest | undefined {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}
