import { createPublicKey, hash, type KeyObject, sign, verify } from 'node:crypto';
import { isRecord, jsonObject, recordsIn } from '../../system/data.js';

export const BUNDLE = 'application/vnd.dev.sigstore.bundle.v0.3+json';

/** The predicate type of a signature. It differs from an attestation in nothing else. */
export const SIGNATURE = 'https://sigstore.dev/cosign/sign/v1';

const IN_TOTO = 'application/vnd.in-toto+json';

export type Statement = { repository: string; digest: string; predicateType: string; predicate: object };

/** A DSSE envelope around an in-toto statement. */
export function signedEnvelope({ repository, digest, predicateType, predicate }: Statement, key: KeyObject): object {
  const subject = [{ name: repository, digest: { sha256: digest.slice('sha256:'.length) } }];
  const payload = Buffer.from(
    JSON.stringify({ _type: 'https://in-toto.io/Statement/v1', subject, predicateType, predicate }),
  );
  const signatures = [{ sig: sign('sha256', signedBytes(payload), key).toString('base64') }];
  return { payload: payload.toString('base64'), payloadType: IN_TOTO, signatures };
}

/** A Sigstore bundle as cosign 3 writes one for a key, with no transparency log entry. */
export function signedBundle(statement: Statement, key: KeyObject): object {
  const publicKey = createPublicKey(key).export({ type: 'spki', format: 'der' });
  return {
    mediaType: BUNDLE,
    verificationMaterial: { publicKey: { hint: hash('sha256', publicKey, 'base64') } },
    dsseEnvelope: signedEnvelope(statement, key),
  };
}

/** The predicate type of a bundle or an envelope that one of `keys` really signed about `digest`. */
export function provenPredicate(document: Buffer, digest: string, keys: KeyObject[]): string | undefined {
  const whole = jsonObject(document);
  const envelope = whole?.dsseEnvelope ?? whole;
  if (!isRecord(envelope) || envelope.payloadType !== IN_TOTO) return undefined;
  const payload = Buffer.from(String(envelope.payload), 'base64');
  const signed = recordsIn(envelope.signatures).some(({ sig }) => isSigned(signedBytes(payload), String(sig), keys));
  const statement = signed ? jsonObject(payload) : undefined;
  const about = recordsIn(statement?.subject).some(
    (item) => isRecord(item.digest) && `sha256:${item.digest.sha256}` === digest,
  );
  return about ? String(statement?.predicateType) : undefined;
}

/** Whether `signature`, in base64, is by one of `keys`. Key services choose the hash by the size of the key. */
export function isSigned(bytes: Buffer, signature: string, keys: KeyObject[]): boolean {
  return keys.some((key) =>
    (key.asymmetricKeyType === 'ed25519' ? [null] : ['sha256', 'sha384', 'sha512']).some((hash) =>
      verify(hash, bytes, key, Buffer.from(signature, 'base64')),
    ),
  );
}

/** DSSE's pre-authentication encoding. */
function signedBytes(payload: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`DSSEv1 ${IN_TOTO.length} ${IN_TOTO} ${payload.length} `), payload]);
}
