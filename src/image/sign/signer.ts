import { createPublicKey, type KeyObject } from 'node:crypto';
import { isKeyService } from '../../config/image-config.js';
import type { Project, SignConfig } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { listAttachments, pushAttachment } from '../registry/attachments.js';
import { jsonContent } from '../registry/formats.js';
import type { Repository } from '../registry/repository.js';
import { BUNDLE, type Statement, signedBundle } from './bundle.js';
import { checkInstalled, signWithCosign } from './cosign.js';
import { loadKey } from './keys.js';
import { keylessVerifier, keyVerifier, openVerifier, type Verifier } from './verifier.js';

export interface Signer {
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
    await checkInstalled(project, call);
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
