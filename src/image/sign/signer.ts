import { createPublicKey, type KeyObject } from 'node:crypto';
import { isKeyService, type Project, type SignConfig } from '../../config/project.js';
import { jsonObject } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { listAttachments, pushAttachment } from '../registry/attachments.js';
import { jsonContent } from '../registry/formats.js';
import type { Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { findSbom, readSbom, type SbomFormat } from '../sbom/attached.js';
import { BUNDLE, SIGNATURE, type Statement, signedBundle } from './bundle.js';
import { cosign, signWithCosign } from './cosign.js';
import { loadKey } from './keys.js';
import { keylessVerifier, keyVerifier, openVerifier, type Verifier } from './verifier.js';

interface Signer {
  /** Knows this signer's own work. */
  verifier: Verifier;
  /** Attaches `statements` to `digest`, and lists them together with the `unlisted` artifacts. */
  attach(
    repository: Repository,
    digest: string,
    statements: Statement[],
    unlisted: string[],
    call: Call,
  ): Promise<void>;
}

/** Fails where the key, its password or the cosign program is missing. */
export async function openSigner(project: Project, sign: SignConfig, call: Call): Promise<Signer> {
  if ('keyless' in sign) {
    await cosign(['version'], project, call);
    return throughCosign(project, sign, keylessVerifier(project, sign.keyless));
  }
  if (isKeyService(sign.key)) return throughCosign(project, sign, await openVerifier(sign.key, project, call));
  return inProcess(sign.key, await loadKey(sign.key, project.dir));
}

function inProcess(name: string, key: KeyObject): Signer {
  return {
    verifier: keyVerifier(name, [createPublicKey(key)]),
    async attach(repository, digest, statements, unlisted, call) {
      const pushed = statements.map((statement) => {
        const annotations = {
          'dev.sigstore.bundle.content': 'dsse-envelope',
          'dev.sigstore.bundle.predicateType': statement.predicateType,
        };
        const payload = jsonContent(BUNDLE, signedBundle(statement, key));
        return pushAttachment(repository, digest, { payload, annotations }, call);
      });
      await listAttachments(repository, digest, [...unlisted, ...(await Promise.all(pushed))], call);
    },
  };
}

function throughCosign(project: Project, sign: SignConfig, verifier: Verifier): Signer {
  return {
    verifier,
    async attach(repository, digest, statements, unlisted, call) {
      // One after another: each rewrites the tag that lists the attachments.
      await listAttachments(repository, digest, unlisted, call);
      for (const statement of statements) await signWithCosign(project, sign, repository, statement, call);
      const wanted = statements.map(({ predicateType }) => predicateType);
      const { proven, logs } = await verifier.prove(repository, digest, wanted, call);
      if (proven.length === wanted.length) return;
      throw new ShipError({
        reason: 'SigningFailed',
        message: `cosign ended well, but ${repository.reference(digest)} is not signed and attested by ${verifier.name}`,
        remedy: 'Check that it is cosign 3, and that `sign` names the identity or key that this job signs with.',
        logs,
      });
    },
  };
}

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
