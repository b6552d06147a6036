import type { KeyObject } from 'node:crypto';
import { ShipError } from '../../failure/error.js';
import type { Call } from '../../process/call.js';
import { findAttachments, listAttachments, pushAttachment, readAttachment } from '../registry/attachments.js';
import { jsonContent, jsonObject } from '../registry/formats.js';
import type { Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { CYCLONEDX, findSbom } from '../sbom/attached.js';
import { BUNDLE, PREDICATES, provenPredicate, signedBundle } from './bundle.js';

/** What an image still lacks. `sbom` is the digest of the SBOM's artifact. */
export type Lacking = { signature: boolean; attestation: boolean; listing: boolean; sbom?: string };

/** `made` is the SBOM of this run, which may not be listed yet. Without one, an SBOM that is attached counts. */
export async function findLacking(
  repository: RepositoryReader,
  digest: string,
  key: KeyObject,
  made: { digest?: string } | undefined,
  call: Call,
): Promise<Lacking> {
  const [listed, bundles] = await Promise.all([
    findSbom(repository, digest, call),
    findAttachments(repository, digest, BUNDLE, call),
  ]);
  const proven = await Promise.all(
    bundles.map(async ({ payload }) => provenPredicate(await repository.document(payload, call), digest, key)),
  );
  return {
    signature: !proven.includes(PREDICATES.signature),
    attestation: !!(made ?? listed) && !proven.includes(PREDICATES.sbom),
    listing: !!made && !listed,
    sbom: made?.digest ?? listed?.digest,
  };
}

export async function supplyLacking(
  repository: Repository,
  digest: string,
  key: KeyObject,
  { signature, attestation, sbom }: Lacking,
  call: Call,
): Promise<void> {
  const attach = (predicateType: string, predicate: object) => {
    const bundle = signedBundle({ repository: repository.name, digest, predicateType, predicate }, key);
    const annotations = {
      'dev.sigstore.bundle.content': 'dsse-envelope',
      'dev.sigstore.bundle.predicateType': predicateType,
    };
    return pushAttachment(repository, digest, { payload: jsonContent(BUNDLE, bundle), annotations }, call);
  };
  const bom = attestation && sbom ? await readBom(repository, sbom, call) : undefined;
  const pushed = await Promise.all([
    ...(signature ? [attach(PREDICATES.signature, {})] : []),
    ...(bom ? [attach(PREDICATES.sbom, bom)] : []),
  ]);
  await listAttachments(repository, digest, sbom ? [sbom, ...pushed] : pushed, call);
}

async function readBom(repository: RepositoryReader, digest: string, call: Call): Promise<object> {
  const attachment = await readAttachment(repository, digest, CYCLONEDX, call);
  const bom = attachment && jsonObject(await repository.document(attachment.payload, call));
  if (bom) return bom;
  throw new ShipError({
    reason: 'SbomMissing',
    message: `The SBOM ${repository.reference(digest)} is gone from the registry, or is not JSON`,
    remedy: 'Run the sbom step again, together with sign.',
  });
}
