import type { Call } from '../../process/call.js';
import { findAttachments, pushAttachment } from '../registry/attachments.js';
import { jsonContent } from '../registry/formats.js';
import type { Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import type { Bom } from './cyclonedx.js';

export const CYCLONEDX = 'application/vnd.cyclonedx+json';

/** Also tells ship's SBOMs from those that other tools attached. */
const PACKAGES = 'ship.sbom.packages';

export type Sbom = { digest: string; packages: number };

export async function findSbom(repository: RepositoryReader, image: string, call: Call): Promise<Sbom | undefined> {
  const attached = await findAttachments(repository, image, CYCLONEDX, call);
  const own = attached.find(({ annotations }) => PACKAGES in annotations);
  return own && { digest: own.digest, packages: Number(own.annotations[PACKAGES]) };
}

export async function pushSbom(repository: Repository, image: string, bom: Bom, call: Call): Promise<Sbom> {
  const packages = bom.components.filter(({ type }) => type !== 'operating-system' && type !== 'file').length;
  const artifact = { payload: jsonContent(CYCLONEDX, bom), annotations: { [PACKAGES]: String(packages) } };
  return { digest: await pushAttachment(repository, image, artifact, call), packages };
}
