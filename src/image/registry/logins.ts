import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isRecord, jsonObject } from '../../system/data.js';
import { errorCode, ShipError } from '../../system/errors.js';
import { ProgramError, runProgram } from '../../system/process.js';
import { addSecret, redact } from '../../system/redact.js';

/** `origin` says where it came from, for messages. A `refresh` secret is an OAuth refresh token, not a password. */
export type Login = { username: string; secret: string; refresh: boolean; origin: string };

const DOCKER_HUB = 'https://index.docker.io/v1/';
const HELPER_TIMEOUT_MS = 60_000;

export const LOGIN_VARIABLE = 'DOCKER_AUTH_CONFIG';

/**
 * The login that the job was given, or that `docker login` or `podman login` stored for `host`.
 * A helper that fails does not stop a public pull, so what it says goes to `troubles`.
 */
export async function findLogin(host: string, env = process.env, troubles: string[] = []): Promise<Login | undefined> {
  const files = [
    env[LOGIN_VARIABLE] && LOGIN_VARIABLE,
    join(env.DOCKER_CONFIG || join(homedir(), '.docker'), 'config.json'),
    env.REGISTRY_AUTH_FILE,
    env.XDG_RUNTIME_DIR && join(env.XDG_RUNTIME_DIR, 'containers', 'auth.json'),
    join(env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'containers', 'auth.json'),
  ];
  for (const file of files) {
    const login = file && (await loginIn(file, await readConfig(file, env), host, troubles));
    if (!login) continue;
    addSecret(login.secret);
    addSecret(`${login.username}:${login.secret}`);
    return login;
  }
  return undefined;
}

async function loginIn(
  file: string,
  config: Record<string, unknown>,
  host: string,
  troubles: string[],
): Promise<Login | undefined> {
  const helper = entryFor(host, config.credHelpers) ?? config.credsStore;
  const helped = typeof helper === 'string' && helper ? await askHelper(helper, host, file, troubles) : undefined;
  const entry = entryFor(host, config.auths);
  if (helped || !isRecord(entry)) return helped;
  const pair = entry.auth ? Buffer.from(String(entry.auth), 'base64').toString() : undefined;
  const [username = '', ...password] = pair?.split(':') ?? [entry.username, entry.password];
  const secret = String(entry.identitytoken || password.join(':'));
  return secret ? { username: String(username), secret, refresh: !!entry.identitytoken, origin: file } : undefined;
}

async function readConfig(file: string, env: NodeJS.ProcessEnv): Promise<Record<string, unknown>> {
  const text =
    file === LOGIN_VARIABLE
      ? String(env[file])
      : await readFile(file, 'utf8').catch((error: unknown) => {
          if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return '';
          throw error;
        });
  const config = text.trim() ? jsonObject(text) : {};
  if (config) return config;
  throw new ShipError({
    reason: 'InvalidLoginFile',
    message: `${file === LOGIN_VARIABLE ? file : 'The file of registry logins'} is not a JSON object`,
    remedy: 'Fix it, or remove it and log in again.',
    file: file === LOGIN_VARIABLE ? undefined : file,
  });
}

/** Keys are hosts or, from older clients, URLs. */
function entryFor(host: string, entries: unknown): unknown {
  if (!isRecord(entries)) return undefined;
  const hostOf = (key: string) =>
    key.replace(/^https?:\/\/([^/]*).*/, '$1').replace(/^(index|registry-1)\.docker\.io$/, 'docker.io');
  return entries[host] ?? Object.entries(entries).find(([key]) => hostOf(key) === host)?.[1];
}

async function askHelper(helper: string, host: string, file: string, troubles: string[]): Promise<Login | undefined> {
  const program = `docker-credential-${helper}`;
  const output = await runProgram([program, 'get'], {
    input: host === 'docker.io' ? DOCKER_HUB : host,
    timeoutMs: HELPER_TIMEOUT_MS,
    install: `Install it, or take it out of ${file}.`,
  }).catch((error: unknown) => {
    if (!(error instanceof ProgramError) || error.exitCode !== 1) throw error;
    // The protocol has a helper print its error as its answer.
    const said = redact([...new Set([...(error.failure.logs ?? []).slice(-3), error.stdout.trim()])].join(' ')).trim();
    const isPlain = !said || said === 'credentials not found in native keychain';
    if (!isPlain) troubles.push(`${program} said: ${said.replace(/\s+/g, ' ').slice(0, 400)}`);
    return '';
  });
  const { Username: username, Secret: secret } = jsonObject(output) ?? {};
  if (typeof username !== 'string' || typeof secret !== 'string' || !secret) return undefined;
  return { username, secret, refresh: username === '<token>', origin: program };
}
