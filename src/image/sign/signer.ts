import { createPublicKey, type KeyObject } from 'node:crypto';
import { isKeyService, type Project, type SignConfig } from '../../config/project.js';
import { jsonObject } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import type { Call, Logger } from '../../system/logger.js';
import { PROVENANCE } from '../build/provenance.js';
import { listAttachments, pushAttachment } from '../registry/attachments.js';
import { jsonContent } from '../registry/formats.js';
import type { Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { findSbom, readSbom, type SbomFormat } from '../sbom/attached.js';
import { BUNDLE, SIGNATURE, type Statement, signedBundle } from './bundle.js';
import { cosign, signWithCosign } from './cosign.js';
import { loadKey } from './keys.js';
import { addTagged } from './tags.js';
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
  /** Adds them to cosign 2's tags. Absent where this signer cannot. */
  tag?(repository: Repository, statements: Statement[], call: Call): Promise<void>;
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
    tag: (repository, statements, call) => addTagged(repository, statements, key, call),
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
  async function tag(repository: Repository, statements: Statement[], call: Call) {
    for (const statement of statements)
      await signWithCosign(project, sign, repository, statement, { ...call, tagged: true });
  }
  return {
    verifier,
    // The user's own flags may not go with the older format.
    tag: sign.args ? undefined : tag,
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

/** The predicate types that an image lacks in each format, and what they say. `sbom` is the digest of the SBOM's artifact. */
export type Lacking = { bundles: string[]; tags: string[]; listing: boolean; sbom?: string; provenance?: object };

type Signing = Call & { signer: Signer; format: SbomFormat };

/** What this run made. Its SBOM may not be listed yet. Without one, an SBOM that is attached counts. */
type Made = { sbom?: { digest?: string }; provenance?: object };

/** There is no `digest` in the dry run of an image that is not built yet. */
export async function findLacking(
  repository: RepositoryReader,
  digest: string | undefined,
  { sbom, provenance }: Made,
  { signer, format, signal }: Signing,
): Promise<Lacking> {
  const types = [SIGNATURE, format.predicateType, ...(provenance ? [PROVENANCE] : [])];
  const [listed, proof] = digest
    ? await Promise.all([
        findSbom(repository, digest, format, { signal }),
        signer.verifier.prove(repository, digest, types, { signal }),
      ])
    : [];
  const wanted = types.filter((type) => type !== format.predicateType || sbom || listed);
  return {
    bundles: wanted.filter((type) => !proof?.bundled.includes(type)),
    tags: signer.tag ? wanted.filter((type) => !proof?.tagged.includes(type)) : [],
    listing: !!sbom && !listed,
    sbom: sbom?.digest ?? listed?.digest,
    provenance,
  };
}

export async function supplyLacking(
  repository: Repository,
  digest: string,
  { bundles, tags, sbom, provenance }: Lacking,
  { signer, format, signal, warn }: Signing & Pick<Logger, 'warn'>,
): Promise<void> {
  const attests = sbom && [...bundles, ...tags].includes(format.predicateType);
  const predicates: Record<string, object | undefined> = {
    [SIGNATURE]: {},
    [PROVENANCE]: provenance,
    [format.predicateType]: attests ? jsonObject(await readSbom(repository, sbom, format, { signal })) : undefined,
  };
  const statementsOf = (types: string[]) =>
    types.flatMap((predicateType) => {
      const predicate = predicates[predicateType];
      return predicate ? { repository: repository.name, digest, predicateType, predicate } : [];
    });
  const [attached, tagged] = await Promise.allSettled([
    signer.attach(repository, digest, statementsOf(bundles), sbom ? [sbom] : [], { signal }),
    signer.tag?.(repository, statementsOf(tags), { signal }),
  ]);
  if (attached.status === 'rejected') throw attached.reason;
  if (tagged.status === 'fulfilled') return;
  if (signal?.aborted || !(tagged.reason instanceof ShipError)) throw tagged.reason;
  warn(`A verifier that knows only cosign 2's tags may not find this signature: ${tagged.reason.message}`);
}
