import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { Cluster, ClusterReader } from '../kubernetes/cluster.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import { valueAt } from '../system/data.js';
import { ShipError } from '../system/errors.js';

export const RECORD_LABEL = 'ship/record';
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
// A Secret holds 1 MiB.
const PART_BYTES = 900 * 1024;

/** A value of any size that may hold secrets: gzipped JSON, split over the Secrets that are named here. */
export type SecretNames = string[];

export async function writeRecordSecrets(
  cluster: Cluster,
  release: ReleaseId,
  label: string,
  value: unknown,
): Promise<SecretNames> {
  const bytes = await promisify(gzip)(JSON.stringify(value));
  const names = Array.from(
    { length: Math.ceil(bytes.length / PART_BYTES) },
    (_, part) => `ship.${release.name}.${label}.${part}`,
  );
  await Promise.all(
    // Applied, not created: a killed run may have left one of the same name.
    names.map((name, part) =>
      cluster.apply({
        ...SECRET,
        metadata: { namespace: release.namespace, name, labels: { [RECORD_LABEL]: release.name } },
        type: 'ship/record',
        data: { part: bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES).toString('base64') },
      }),
    ),
  );
  return names;
}

export async function readRecordSecrets(
  cluster: ClusterReader,
  { namespace }: ReleaseId,
  secrets: SecretNames,
): Promise<unknown> {
  const parts = await Promise.all(secrets.map((name) => cluster.get({ ...SECRET, namespace, name })));
  try {
    const bytes = Buffer.concat(parts.map((part) => Buffer.from(String(valueAt(part, ['data', 'part'])), 'base64')));
    return JSON.parse((await promisify(gunzip)(bytes)).toString());
  } catch (cause) {
    const object = `Secret/${secrets[Math.max(0, parts.indexOf(undefined))]}`;
    const message = "a part of the release's record is missing or damaged";
    throw new ShipError(
      { reason: 'RecordDamaged', object, message, remedy: 'Deploy the commit that you want from Git.' },
      { cause },
    );
  }
}

export async function deleteRecordSecrets(
  cluster: Cluster,
  { namespace }: ReleaseId,
  names: readonly string[],
): Promise<void> {
  await Promise.all(names.map((name) => cluster.delete({ ...SECRET, namespace, name }, { sole: true })));
}

/** The names of all of the release's parts, also those that a killed run never got to record or remove. */
export async function listRecordSecrets(cluster: ClusterReader, release: ReleaseId): Promise<string[]> {
  const parts = await cluster.list({
    ...SECRET,
    namespace: release.namespace,
    labelSelector: `${RECORD_LABEL}=${release.name}`,
  });
  return parts.map(({ metadata }) => metadata.name);
}
