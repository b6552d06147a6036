import { createPublicKey, type KeyObject } from 'node:crypto';
import { isKeyService, type KeylessIdentity, type Project } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { addSecret } from '../../system/redact.js';
import { findAttachments } from '../registry/attachments.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { readSetting } from '../secret-source.js';
import { BUNDLE, provenPredicate } from './bundle.js';
import { keylessObjection, publicKeyOf } from './cosign.js';
import { findTagged } from './tags.js';

/** Predicate types: in either format, in bundles, and in cosign 2's tags. `logs` are cosign's reasons, where it was asked. */
export type Proof = { proven: string[]; bundled: string[]; tagged: string[]; logs?: string[] };

/** Tells what one party has signed. */
export interface Verifier {
  /** For messages, after "signed by". */
  name: string;
  /** Empty where a certificate names the party. */
  keys: KeyObject[];
  /** Which of the `wanted` predicate types the party has signed of `digest`. */
  prove(repository: RepositoryReader, digest: string, wanted: string[], call: Call): Promise<Proof>;
}

const PUBLIC_KEY = /-----BEGIN PUBLIC KEY-----([^-]+)-----END/g;

/** `setting` is a file, `env://NAME` or a key service's address. A file may hold several keys, while one is replaced. */
export async function openVerifier(setting: string, project: Project, call: Call): Promise<Verifier> {
  const pem = isKeyService(setting)
    ? await publicKeyOf(setting, project, call)
    : await readSetting(setting, project.dir, 'public key');
  return keyVerifier(setting, parsePublicKeys(pem, setting));
}

export function keyVerifier(name: string, keys: KeyObject[]): Verifier {
  return {
    name,
    keys,
    async prove(repository, digest, wanted, call) {
      const [bundles, inTags] = await Promise.all([
        findAttachments(repository, digest, BUNDLE, call),
        findTagged(repository, digest, wanted, keys, call),
      ]);
      const inBundles = await Promise.all(
        bundles.map(async ({ payload }) => provenPredicate(await repository.document(payload, call), digest, keys)),
      );
      const among = (found: unknown[]) => wanted.filter((type) => found.includes(type));
      return { proven: among([...inBundles, ...inTags]), bundled: among(inBundles), tagged: among(inTags) };
    },
  };
}

export function keylessVerifier(project: Project, identity: KeylessIdentity): Verifier {
  return {
    name: identity.identity,
    keys: [],
    async prove(repository, digest, wanted, call) {
      if ((await findAttachments(repository, digest, BUNDLE, call)).length === 0)
        return { proven: [], bundled: [], tagged: [] };
      const objections = await Promise.all(
        wanted.map((predicateType) => keylessObjection(project, identity, repository, { digest, predicateType }, call)),
      );
      // cosign reads only the bundles where there are any.
      const proven = wanted.filter((_, at) => !objections[at]);
      return { proven, bundled: proven, tagged: proven, logs: objections.find(Boolean) };
    },
  };
}

function parsePublicKeys(pem: string, name: string): KeyObject[] {
  const unusable = (problem: string) => {
    const remedy = 'Name the cosign.pub that `cosign generate-key-pair` writes, as a file or env://NAME.';
    return new ShipError({ reason: 'UnusableKey', message: `The public key ${name} ${problem}`, remedy });
  };
  if (pem.includes('PRIVATE KEY')) {
    addSecret(pem);
    throw unusable('is a private key');
  }
  // Some CI systems store a line break as a backslash and an n.
  const bodies = [...pem.replace(/\\[rn]/g, '\n').matchAll(PUBLIC_KEY)];
  if (bodies.length === 0) throw unusable('is not in PEM form');
  try {
    return bodies.map(([, body = '']) =>
      createPublicKey({ key: Buffer.from(body, 'base64'), format: 'der', type: 'spki' }),
    );
  } catch {
    throw unusable('is damaged');
  }
}
