import { ShipError } from '../../failure/error.js';
import type { Call } from '../../process/call.js';
import { findAttachments, pushAttachment, readAttachment } from '../registry/attachments.js';
import { jsonContent, jsonObject } from '../registry/formats.js';
import type { Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import type { SbomFormat } from './formats.js';

/** Also tells ship's SBOMs from those that other tools attached. */
const PACKAGES = 'ship.sbom.packages';

/** `digest` is the artifact's. */
export type Sbom = { digest: string; packages: number };

export type Scanned = { document: object; packages: number };

export async function findSbom(
  repository: RepositoryReader,
  image: string,
  format: SbomFormat,
  call: Call,
): Promise<Sbom | undefined> {
  const attached = await findAttachments(repository, image, format.mediaType, call);
  const own = attached.find(({ annotations }) => PACKAGES in annotations);
  return own && { digest: own.digest, packages: Number(own.annotations[PACKAGES]) };
}

export async function pushSbom(
  repository: Repository,
  image: string,
  { document, packages }: Scanned,
  format: SbomFormat,
  call: Call,
): Promise<Sbom> {
  const artifact = { payload: jsonContent(format.mediaType, document), annotations: { [PACKAGES]: String(packages) } };
  return { digest: await pushAttachment(repository, image, artifact, call), packages };
}

/** The document in the artifact `digest`. */
export async function readSbom(
  repository: RepositoryReader,
  digest: string,
  format: SbomFormat,
  call: Call,
): Promise<Buffer> {
  const attachment = await readAttachment(repository, digest, format.mediaType, call);
  const document = attachment && (await repository.document(attachment.payload, call));
  if (document && jsonObject(document)) return document;
  throw new ShipError({
    reason: 'SbomMissing',
    message: `The SBOM ${repository.reference(digest)} is gone from the registry, or is not JSON`,
    remedy: 'Run the sbom step again, together with sign.',
  });
}
