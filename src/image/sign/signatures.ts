import { jsonObject } from '../../system/json.js';
import type { Call } from '../../system/logger.js';
import type { Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { findSbom, readSbom } from '../sbom/attached.js';
import type { SbomFormat } from '../sbom/formats.js';
import { SIGNATURE } from './bundle.js';
import type { Signer } from './signer.js';

/** What an image still lacks. `sbom` is the digest of the SBOM's artifact. */
export type Lacking = { signature: boolean; attestation: boolean; listing: boolean; sbom?: string };

type Signing = Call & { signer: Signer; format: SbomFormat };

/** `made` is the SBOM of this run, which may not be listed yet. Without one, an SBOM that is attached counts. */
export async function findLacking(
  repository: RepositoryReader,
  digest: string,
  made: { digest?: string } | undefined,
  { signer, format, signal }: Signing,
): Promise<Lacking> {
  const [listed, { proven }] = await Promise.all([
    findSbom(repository, digest, format, { signal }),
    signer.verifier.prove(repository, digest, [SIGNATURE, format.predicateType], { signal }),
  ]);
  return {
    signature: !proven.includes(SIGNATURE),
    attestation: !!(made ?? listed) && !proven.includes(format.predicateType),
    listing: !!made && !listed,
    sbom: made?.digest ?? listed?.digest,
  };
}

export async function supplyLacking(
  repository: Repository,
  digest: string,
  { signature, attestation, sbom }: Lacking,
  { signer, format, signal }: Signing,
): Promise<void> {
  const about = { repository: repository.name, digest };
  const statementOf = (predicateType: string, predicate = {}) => ({ ...about, predicateType, predicate });
  const statements = signature ? [statementOf(SIGNATURE)] : [];
  if (attestation && sbom)
    statements.push(
      statementOf(format.predicateType, jsonObject(await readSbom(repository, sbom, format, { signal }))),
    );
  await signer.attach(repository, digest, statements, sbom ? [sbom] : [], { signal });
}
