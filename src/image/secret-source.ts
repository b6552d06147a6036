import { readFile } from 'node:fs/promises';
import { basename, delimiter, join, resolve } from 'node:path';
import { resolveLinks } from '../git/pathspecs.js';
import { errorCode, ShipError } from '../system/errors.js';
import { addSecret } from '../system/redact.js';

/** Where a secret is kept, from a setting that is a file or `env://NAME`. */
export function secretSource(setting: string, dir: string): { variable: string } | { file: string } {
  return setting.startsWith('env://') ? { variable: setting.slice('env://'.length) } : { file: resolve(dir, setting) };
}

/** Reads and redacts it. `what` names it in errors. */
export async function readSecret(setting: string, dir: string, what: string): Promise<string> {
  const secret = await readSetting(setting, dir, what);
  addSecret(secret);
  return secret;
}

export async function readSetting(setting: string, dir: string, what: string): Promise<string> {
  const source = secretSource(setting, dir);
  const missing = (problem: string, remedy: string) =>
    new ShipError({ reason: 'SecretMissing', message: `The ${what} ${problem}`, remedy });
  if ('variable' in source) {
    const value = process.env[source.variable];
    if (!value) throw missing(`is to come from ${source.variable}, which is not set`, `Set ${source.variable}.`);
    return value;
  }
  // A secret that was put where its path belongs must not be quoted back.
  if (/\n|-----BEGIN/.test(setting)) throw missing('is given itself, not by its place', 'Name a file, or env://NAME.');
  return readFile(source.file, 'utf8').catch((error: unknown) => {
    const problem = errorCode(error) === 'ENOENT' ? 'does not exist' : `cannot be read (${errorCode(error)})`;
    throw missing(`is to come from ${source.file}, which ${problem}`, 'Correct the path, or use env://NAME.');
  });
}

// Google's GitHub actions write these into the workspace.
const NAMES = /^gha-(creds-\w+\.json|kubeconfig-\w+)$/;
const VARIABLES = [
  'KUBECONFIG',
  'GOOGLE_APPLICATION_CREDENTIALS',
  'AWS_SHARED_CREDENTIALS_FILE',
  'AWS_WEB_IDENTITY_TOKEN_FILE',
  'AZURE_FEDERATED_TOKEN_FILE',
  'REGISTRY_AUTH_FILE',
];

/** Tells the files that a CI job's logins leave in the checkout. They differ in each job, and belong in no image. */
export function loginFiles(env = process.env): (file: string) => boolean {
  const named = VARIABLES.flatMap((name) => env[name]?.split(delimiter) ?? []).filter(Boolean);
  if (env.DOCKER_CONFIG) named.push(join(env.DOCKER_CONFIG, 'config.json'));
  const files = named.map(resolveLinks);
  const names = new Set(files.map((file) => basename(file)));
  return (file) => NAMES.test(basename(file)) || (names.has(basename(file)) && files.includes(resolveLinks(file)));
}
