import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { RegistryError } from './errors.js';
import { type Content, type Descriptor, type ImageManifest, jsonContent, OCI } from './formats.js';
import type { Repository } from './repository.js';
import type { RepositoryReader } from './repository-reader.js';

/** An artifact that refers to an image. `digest` is its manifest's. */
type Attachment = { digest: string; annotations: Record<string, string>; payload: Descriptor };

/** What is attached to `subject` and of `artifactType`. */
export async function findAttachments(
  repository: RepositoryReader,
  subject: string,
  artifactType: string,
  call: Call,
): Promise<Attachment[]> {
  const listed = (await repository.referrers(subject, call)) ?? (await fallbackEntries(repository, subject, call));
  // Some writers list the configuration's type in place of the artifact's.
  const candidates = listed.filter((entry) => [artifactType, OCI.empty].includes(entry.artifactType || OCI.empty));
  const found = await Promise.all(
    candidates.map(({ digest }) => readAttachment(repository, digest, artifactType, call)),
  );
  return found.filter((attachment) => attachment !== undefined);
}

export async function readAttachment(
  repository: RepositoryReader,
  digest: string,
  artifactType: string,
  call: Call,
): Promise<Attachment | undefined> {
  const content = (await repository.find(digest, call))?.content;
  if (!content || 'manifests' in content || content.artifactType !== artifactType) return undefined;
  const [payload] = content.layers;
  return payload && { digest, annotations: content.annotations ?? {}, payload };
}

/** Resolves to the artifact's digest. Without a referrers API, nobody finds it until `listAttachments`. */
export function pushAttachment(
  repository: Repository,
  subject: string,
  { payload, annotations, fileName }: { payload: Content; annotations: Record<string, string>; fileName?: string },
  call: Call,
): Promise<string> {
  // `oras pull` writes only a layer that has a title.
  const layer = {
    ...payload.descriptor,
    ...(fileName && { annotations: { 'org.opencontainers.image.title': fileName } }),
  };
  const artifact = { artifactType: layer.mediaType, layers: [layer], annotations };
  return pushArtifact(repository, subject, artifact, repository.putDocument(payload, call), call);
}

/** As `pushAttachment`, for an artifact whose blobs are there once `stored` has resolved. */
export async function pushArtifact(
  repository: Repository,
  subject: string,
  artifact: Pick<ImageManifest, 'artifactType' | 'layers' | 'annotations'>,
  stored: Promise<unknown>,
  call: Call,
): Promise<string> {
  const config = jsonContent(OCI.empty, {});
  const [image] = await Promise.all([repository.manifest(subject, call), repository.putBlob(config, call), stored]);
  const manifest = { ...artifact, config: config.descriptor, subject: image.descriptor };
  const { digest } = await repository.putManifest(manifest, undefined, call).catch((error: unknown) => {
    if (!(error instanceof RegistryError) || ![400, 405, 415, 422].includes(error.status)) throw error;
    const remedy = `Allow artifacts of the type ${artifact.artifactType} there. If it takes only images, set \`sbom: false\` and leave out \`sign\`.`;
    throw new RegistryError({ ...error.failure, remedy }, error.status);
  });
  return digest;
}

/** Adds artifacts to the tag that stands in for the referrers API, in one write, keeping what is there. */
export async function listAttachments(
  repository: Repository,
  subject: string,
  digests: string[],
  call: Call,
): Promise<void> {
  if (await repository.referrers(subject, call)) return;
  const present = await fallbackEntries(repository, subject, call);
  const fresh = digests.filter((digest) => !present.some((entry) => entry.digest === digest));
  if (fresh.length === 0) return;
  const added = (await Promise.all(fresh.map((digest) => repository.manifest(digest, call)))).map(
    ({ descriptor, content }) =>
      'manifests' in content
        ? descriptor
        : { ...descriptor, artifactType: content.artifactType, annotations: content.annotations },
  );
  await repository.putManifest({ manifests: [...present, ...added] }, fallbackTag(subject), call).catch((error) => {
    if (!(error instanceof RegistryError) || error.status >= 429 || present.length === 0) throw error;
    const remedy =
      'If tags are immutable there, exempt sha256-* tags, or run sbom and sign together, which write this tag once.';
    throw new ShipError({ ...error.failure, remedy });
  });
}

async function fallbackEntries(repository: RepositoryReader, subject: string, call: Call): Promise<Descriptor[]> {
  const found = await repository.find(fallbackTag(subject), call);
  // GitLab's registry is known to answer for this tag with the image itself.
  if (!found || found.descriptor.digest === subject) return [];
  if ('manifests' in found.content) return found.content.manifests;
  throw new ShipError({
    reason: 'ReferrersTagTaken',
    message: `${repository.reference(fallbackTag(subject))} is an image, not the list of what is attached to one`,
    remedy: 'Move that image to another tag.',
  });
}

function fallbackTag(subject: string): string {
  return subject.replace(':', '-');
}
