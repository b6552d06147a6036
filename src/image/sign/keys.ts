import { createPrivateKey, type KeyObject, scrypt } from 'node:crypto';
import { secretbox } from '@noble/ciphers/salsa';
import { isRecord, jsonObject } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import { SharedWork } from '../../system/once.js';
import { addSecret } from '../../system/redact.js';
import { readSecret } from '../secret-source.js';

type Cost = { N: number; r: number; p: number };

const PEM = /-----BEGIN ENCRYPTED (?:SIGSTORE|COSIGN) PRIVATE KEY-----([^-]+)-----END/;
export const COST: Cost = { N: 65_536, r: 8, p: 1 };
const COSTS_OF_COSIGN = [32_768, 65_536, 131_072];
export const NONCE_BYTES = 24;

// scrypt is slow on purpose, and preflight, plan and run each ask for the key.
const opened = new SharedWork<KeyObject>();

/** `setting` is a file, relative to `dir`, or `env://NAME`. The password is in COSIGN_PASSWORD. */
export async function loadKey(setting: string, dir: string): Promise<KeyObject> {
  const pem = await readSecret(setting, dir, 'signing key');
  const password = process.env.COSIGN_PASSWORD ?? '';
  addSecret(password);
  return opened.get(JSON.stringify([pem, password]), {}, () => decrypt(pem, password, setting));
}

async function decrypt(pem: string, password: string, name: string): Promise<KeyObject> {
  // Some CI systems store a line break as a backslash and an n.
  const body = PEM.exec(pem.replace(/\\[rn]/g, '\n'))?.[1];
  if (!body) throw unusable(name, pem.includes('PUBLIC KEY') ? 'is the public key' : 'is not a cosign private key');
  const { kdf, cipher, ciphertext } = jsonObject(Buffer.from(body, 'base64')) ?? {};
  if (!isRecord(kdf) || !isRecord(kdf.params) || !isRecord(cipher)) throw unusable(name, 'is damaged');
  const bytes = (text: unknown) => Buffer.from(String(text), 'base64');
  const cost = { ...COST, N: Number(kdf.params.N) };
  const known = COSTS_OF_COSIGN.includes(cost.N) && kdf.params.r === cost.r && kdf.params.p === cost.p;
  if (!known || bytes(cipher.nonce).length !== NONCE_BYTES) throw unusable(name, 'is not encrypted as cosign does it');
  const box = secretbox(await derive(password, bytes(kdf.salt), cost), bytes(cipher.nonce));
  let der: Uint8Array;
  try {
    der = box.open(bytes(ciphertext));
  } catch {
    throw new ShipError({
      reason: 'WrongKeyPassword',
      message: `The signing key ${name} ${password ? 'does not open with COSIGN_PASSWORD' : 'needs a password'}`,
      remedy: 'Set COSIGN_PASSWORD to the password that the key was made with.',
    });
  }
  const key = createPrivateKey({ key: Buffer.from(der), format: 'der', type: 'pkcs8' });
  if (key.asymmetricKeyDetails?.namedCurve === 'prime256v1' || key.asymmetricKeyType === 'rsa') return key;
  throw unusable(name, 'is neither an ECDSA P-256 nor an RSA key');
}

export function derive(password: string, salt: Buffer, cost: Cost): Promise<Buffer> {
  return new Promise((resolve, reject) =>
    scrypt(password, salt, 32, { ...cost, maxmem: 256 * cost.N * cost.r }, (error, key) =>
      error ? reject(error) : resolve(key),
    ),
  );
}

function unusable(name: string, problem: string): ShipError {
  const remedy = 'Give `sign.key` the cosign.key that `cosign generate-key-pair` writes, as a file or env://NAME.';
  return new ShipError({ reason: 'UnusableKey', message: `The signing key ${name} ${problem}`, remedy });
}
