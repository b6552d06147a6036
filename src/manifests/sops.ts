import { dirname } from 'node:path';
import { valueAt } from '../system/data.js';
import { UsageError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { ProgramError, runProgram } from '../system/process.js';
import { addSecret } from '../system/redact.js';
import { readDocuments } from '../system/yaml/read.js';

const CIPHERTEXT = 'ENC[AES256_GCM,';

/** Whether SOPS wrote this text, as YAML, JSON, dotenv or INI. */
export function isEncrypted(text: string): boolean {
  return text.includes(CIPHERTEXT) && /(\b|_)mac"?\s*[:=]\s*["']?ENC\[/.test(text);
}

/** The plain text. Each value that was encrypted is concealed. */
export async function decrypt(
  { file, absolute, text }: { file: string; absolute: string; text: string },
  { signal }: Call,
): Promise<string> {
  const options = { signal, cwd: dirname(absolute) };
  const plain = await runProgram(['sops', '--decrypt', absolute], options).catch((error: unknown) => {
    if (!(error instanceof ProgramError)) throw error;
    const absent = error.failure.reason === 'ProgramMissing';
    throw new UsageError({
      reason: 'EncryptedManifest',
      message: `The file is encrypted with SOPS, and sops ${absent ? 'is not installed' : 'cannot decrypt it'}`,
      remedy: absent ? 'Install sops, and give it the key.' : 'Give sops the key, as in SOPS_AGE_KEY_FILE.',
      logs: error.failure.logs?.filter((line) => /\S/.test(line)),
      file,
    });
  });
  if (/\.(ya?ml|json)$/i.test(absolute)) {
    const values = (source: string) => readDocuments(source, file).map(({ value }) => value);
    concealDecrypted(values(text), values(plain));
  } else for (const line of plain.split('\n')) addSecret(line.slice(line.indexOf('=') + 1));
  return plain;
}

function concealDecrypted(encrypted: unknown, plain: unknown): void {
  if (typeof encrypted === 'string' && encrypted.startsWith(CIPHERTEXT) && plain !== undefined)
    addSecret(String(plain));
  if (typeof encrypted !== 'object' || encrypted === null) return;
  for (const [key, item] of Object.entries(encrypted)) concealDecrypted(item, valueAt(plain, [key]));
}
