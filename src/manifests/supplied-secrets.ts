import { createHmac, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Project, SecretValue } from '../config/project.js';
import { type KubeObject, type ObjectRef, refOf } from '../kubernetes/objects/object.js';
import { canonicalJson, contentHash, valueAt, withValue } from '../system/data.js';
import { errorCode, type Failure, ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { ProgramError, runProgram } from '../system/process.js';
import { someOf } from '../system/quantities.js';
import { addSecret, keepVisible } from '../system/redact.js';
import { hooksOf } from './chart/output.js';
import { findConsumers } from './checksum.js';
import type { Additions } from './helm-input.js';
import type { Manifest } from './manifest.js';
import { redactSecretValues } from './secrets.js';

// The Secrets that ship.yaml lists under `secrets`. They join the release after the bump, so no edit knows of them.

const CHECKSUM = 'checksum/secrets';
// Kept on the Secret: whoever may read only the workload cannot guess a weak password from its checksum.
export const CHECKSUM_KEY = 'ship/checksum-key';
const RUN_TIMEOUT_MS = 120_000;

/** No `checksum` where a value or the key could not be had. */
export type Supplied = { object: KubeObject; checksum?: string };

/** The live object. Undefined where there is none. */
export type Look = (ref: ObjectRef) => Promise<KubeObject | 'unreadable' | undefined>;

type Reading = Call & {
  namespace: string;
  /** Absent where no cluster is asked. */
  look?: Look;
  /** Where given, a value that cannot be had is a warning. The live one stands in for it, or an empty one. */
  lacking?(message: string): void;
  /** Whether `run` commands are run. */
  runs: boolean;
};

export async function readSecrets(project: Pick<Project, 'dir' | 'environment'>, reading: Reading) {
  const { name: environment, release, secrets = {} } = project.environment;
  const { namespace, look, lacking, signal } = reading;
  const env = { SHIP_ENVIRONMENT: environment, SHIP_RELEASE: release, SHIP_NAMESPACE: namespace };
  const all: Supplied[] = [];
  // One at a time: a password manager may ask to be unlocked.
  for (const [name, sources] of Object.entries(secrets)) {
    keepVisible(name);
    const seen = await look?.({ apiVersion: 'v1', kind: 'Secret', namespace, name });
    const live = seen === 'unreadable' ? undefined : seen;
    if (live) redactSecretValues(live);
    const data: Record<string, unknown> = {};
    const absent: string[] = [];
    for (const [key, source] of Object.entries(sources)) {
      const read = await readValue(source, reading.runs, { cwd: project.dir, env, signal });
      if (Buffer.isBuffer(read)) data[key] = read.toString('base64');
      else if (!lacking)
        throw new ShipError({
          ...{ ...read, reason: 'SecretMissing', object: `Secret/${name}` },
          message: `${key} of Secret/${name} has no value: ${read.message}`,
        });
      else {
        absent.push(`${key} (${read.message})`);
        data[key] = valueAt(live, ['data', key]) ?? '';
      }
    }
    if (absent.length > 0) lacking?.(`Secret/${name} is unchecked, for lack of a value for ${someOf(absent)}`);
    const key = live?.metadata.annotations?.[CHECKSUM_KEY] ?? (look && !lacking ? randomBytes(16).toString('hex') : '');
    addSecret(key);
    const metadata = key ? { name, annotations: { [CHECKSUM_KEY]: key } } : { name };
    const object = { apiVersion: 'v1', kind: 'Secret', metadata, type: live?.type ?? typeFor(data), data };
    redactSecretValues(object);
    const checksum = createHmac('sha256', key).update(canonicalJson(data)).digest('hex');
    all.push({ object, checksum: key || !lacking ? checksum : undefined });
  }
  return all;
}

async function readValue(
  source: SecretValue,
  runs: boolean,
  options: Call & { cwd: string; env: Record<string, string> },
): Promise<Buffer | Omit<Failure, 'reason'>> {
  if ('env' in source) {
    // A CI job that may not have a secret is given an empty one.
    const value = process.env[source.env];
    return value ? Buffer.from(value) : { message: `${source.env} is not set`, remedy: `Set ${source.env}.` };
  }
  if ('file' in source)
    return readFile(resolve(options.cwd, source.file)).catch((error: unknown) => ({
      // A secret that was put where its path belongs must not be quoted back.
      message: `${source.file.includes('\n') ? 'its file' : source.file} cannot be read (${errorCode(error)})`,
      remedy: 'Correct the path, which starts at the folder of ship.yaml.',
    }));
  const [program] = source.run;
  if (!runs) return { message: `${program} is not run here` };
  const remedy = 'Have it print the value, and nothing else, to standard output.';
  try {
    const value = (await runProgram(source.run, { ...options, timeoutMs: RUN_TIMEOUT_MS })).replace(/\r?\n$/, '');
    return value ? Buffer.from(value) : { message: `${program} printed nothing`, remedy };
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    addSecret(error.stdout);
    return { remedy, ...error.failure };
  }
}

function typeFor(data: object): string {
  if ('.dockerconfigjson' in data) return 'kubernetes.io/dockerconfigjson';
  return 'tls.crt' in data && 'tls.key' in data ? 'kubernetes.io/tls' : 'Opaque';
}

export async function additionsFor(
  manifests: Manifest[],
  supplied: Supplied[],
  { namespace, look }: Pick<Reading, 'namespace' | 'look'>,
): Promise<Additions> {
  const checksums = new Map(supplied.map(({ object, checksum }) => [object, checksum]));
  const idOf = ({ kind, metadata }: KubeObject) => [kind, metadata.namespace || namespace, metadata.name].join('/');
  // A hook is made anew each time, and Helm 3 passes none to a post-renderer.
  const workloads = manifests.filter(({ object }) => hooksOf(object).length === 0);
  const settings = findConsumers([...workloads, ...supplied], namespace).map(async ({ manifest, path: at, uses }) => {
    const used = uses.filter(({ object }) => checksums.has(object)).map(({ object }) => checksums.get(object));
    if (used.length === 0) return [];
    const path = [...at.slice(0, -1), CHECKSUM];
    const ref = { ...refOf(manifest.object), namespace: manifest.object.metadata.namespace || namespace };
    // What cannot be worked out must not look like a restart.
    const value = used.every(Boolean) ? contentHash(used) : (valueAt(await look?.(ref), path) ?? 'unknown');
    return [[idOf(manifest.object), { path, value }] as const];
  });
  const byId = new Map((await Promise.all(settings)).flat());
  return {
    secrets: [...checksums.keys()],
    annotate(object) {
      const setting = hooksOf(object).length === 0 && byId.get(idOf(object));
      return setting ? withValue(object, setting.path, setting.value) : object;
    },
  };
}
