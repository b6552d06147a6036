import { resolve } from 'node:path';
import type { Project } from '../../config/project.js';
import { jsonObject } from '../../system/data.js';
import { ShipError, UsageError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { findAttachments, pushAttachment, readAttachment } from '../registry/attachments.js';
import { isDigest, jsonContent } from '../registry/formats.js';
import type { Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';

export type SbomFormat = { name: string; mediaType: string; predicateType: string; fileName: string };

const FORMATS = {
  cyclonedx: {
    name: 'CycloneDX',
    mediaType: 'application/vnd.cyclonedx+json',
    predicateType: 'https://cyclonedx.org/bom',
    fileName: 'sbom.cdx.json',
  },
  spdx: {
    name: 'SPDX',
    mediaType: 'application/spdx+json',
    predicateType: 'https://spdx.dev/Document',
    fileName: 'sbom.spdx.json',
  },
};

export const SBOM_FORMATS: SbomFormat[] = Object.values(FORMATS);

export function formatOf({ sbom }: Pick<Project, 'sbom'>): SbomFormat {
  return FORMATS[sbom ? sbom.format : 'cyclonedx'];
}

/** Where the SBOM of the image `name` is to be written, if anywhere. */
export function sbomFileOf({ sbom, dir }: Pick<Project, 'sbom' | 'dir'>, name: string): string | undefined {
  const { file } = sbom || {};
  return file && resolve(dir, file.replaceAll('{name}', name));
}

export function checkSbomFile({ sbom, images, file }: Project): void {
  const { file: target } = sbom || {};
  if (!target || target.includes('{name}') || images.length < 2) return;
  const message = `The SBOMs of all images would be written to ${target}`;
  throw new UsageError({ reason: 'InvalidConfig', message, remedy: 'Put {name} in `sbom.file`.', file });
}

/** Also tells ship's SBOMs from those that other tools attached. */
const PACKAGES = 'ship.sbom.packages';
/** Names the artifact that holds the scans of the image's layers. */
const SCANS = 'ship.sbom.scans';

/** `digest` is the artifact's. */
export type Sbom = { digest: string; packages: number };

/** `scans` pushes what saves the next run from reading the same layers, and resolves to its digest. */
export type Scanned = { document: object; packages: number; scans?(): Promise<string | undefined> };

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
  { document, packages, scans }: Scanned,
  format: SbomFormat,
  call: Call,
): Promise<Sbom> {
  const payload = jsonContent(format.mediaType, document);
  const [published] = await Promise.all([scans?.(), repository.putDocument(payload, call)]);
  const annotations = { [PACKAGES]: String(packages), ...(published && { [SCANS]: published }) };
  return {
    digest: await pushAttachment(repository, image, { payload, annotations, fileName: format.fileName }, call),
    packages,
  };
}

/** The digest of the artifact with the scans behind an image's built-in SBOM. */
export async function findScans(repository: RepositoryReader, image: string, call: Call): Promise<string | undefined> {
  const attached = await findAttachments(repository, image, FORMATS.cyclonedx.mediaType, call);
  return attached.map(({ annotations }) => annotations[SCANS]).find(isDigest);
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
