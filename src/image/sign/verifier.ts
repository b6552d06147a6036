import { createPublicKey, type KeyObject } from 'node:crypto';
import { isKeyService, type KeylessIdentity, type Project } from '../../config/project.js';
import { jsonObject, valueAt } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { addSecret } from '../../system/redact.js';
import { findAttachments } from '../registry/attachments.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { readSetting } from '../secret-source.js';
import { BUNDLE, isSigned, provenPredicate, SIGNATURE } from './bundle.js';
import { keylessObjection, publicKeyOf } from './cosign.js';

/** `logs` are cosign's reasons, where it was asked. */
export type Proof = { proven: string[]; logs?: string[] };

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
const OLDER_SIGNATURE = 'dev.cosignproject.cosign/signature';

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
      const [bundles, older] = await Promise.all([
        findAttachments(repository, digest, BUNDLE, call),
        wanted.includes(SIGNATURE) && hasOlderSignature(repository, digest, keys, call),
      ]);
      const proven = await Promise.all(
        bundles.map(async ({ payload }) => provenPredicate(await repository.document(payload, call), digest, keys)),
      );
      return { proven: wanted.filter((type) => proven.includes(type) || (older && type === SIGNATURE)) };
    },
  };
}

export function keylessVerifier(project: Project, identity: KeylessIdentity): Verifier {
  return {
    name: identity.identity,
    keys: [],
    async prove(repository, digest, wanted, call) {
      if ((await findAttachments(repository, digest, BUNDLE, call)).length === 0) return { proven: [] };
      const objections = await Promise.all(
        wanted.map((predicateType) => keylessObjection(project, identity, repository, { digest, predicateType }, call)),
      );
      return { proven: wanted.filter((_, at) => !objections[at]), logs: objections.find(Boolean) };
    },
  };
}

/** As cosign 2 writes them: the layers of the tag `sha256-….sig`. */
async function hasOlderSignature(repository: RepositoryReader, digest: string, keys: KeyObject[], call: Call) {
  const content = (await repository.find(`${digest.replace(':', '-')}.sig`, call))?.content;
  const proofs = (content && 'layers' in content ? content.layers : []).map(async (layer) => {
    const signature = layer.annotations?.[OLDER_SIGNATURE];
    if (typeof signature !== 'string') return false;
    const payload = await repository.document(layer, call);
    const about = valueAt(jsonObject(payload), ['critical', 'image', 'docker-manifest-digest']);
    return about === digest && isSigned(payload, signature, keys);
  });
  return (await Promise.all(proofs)).includes(true);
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
