import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { secretbox } from '@noble/ciphers/salsa';
import { COST, derive, NONCE_BYTES } from '../src/image/sign/keys.js';

const LABEL = 'ENCRYPTED SIGSTORE PRIVATE KEY';

/** A key pair as `cosign generate-key-pair` writes it. */
export async function generateKeyPair(password: string): Promise<{ privateKey: string; publicKey: string }> {
  const pair = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const [salt, nonce] = [randomBytes(32), randomBytes(NONCE_BYTES)];
  const box = secretbox(await derive(password, salt, COST), nonce);
  const envelope = {
    kdf: { name: 'scrypt', params: COST, salt: salt.toString('base64') },
    cipher: { name: 'nacl/secretbox', nonce: nonce.toString('base64') },
    ciphertext: Buffer.from(box.seal(pair.privateKey.export({ type: 'pkcs8', format: 'der' }))).toString('base64'),
  };
  const body = Buffer.from(JSON.stringify(envelope))
    .toString('base64')
    .replace(/.{1,64}/g, '$&\n');
  return {
    privateKey: `-----BEGIN ${LABEL}-----\n${body}-----END ${LABEL}-----\n`,
    publicKey: pair.publicKey.export({ type: 'spki', format: 'pem' }).toString(),
  };
}
