import { gunzipSync, gzipSync } from 'node:zlib';
import { type Cluster, type ClusterReader, hasStatus, ignoreForbidden } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf, refOf } from '../../kubernetes/objects/object.js';
import type { ReleaseId } from '../../kubernetes/objects/ownership-labels.js';
import { valueAt } from '../../system/data.js';
import { ShipError, UsageError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { once } from '../../system/once.js';
import { originalOf } from './amendments.js';
import { readOutput } from './output.js';

type Stored = {
  info: { status: string; description?: string; last_deployed?: string };
  chart?: { metadata?: { version?: string } };
  /** The values that it was given. */
  config?: Record<string, unknown>;
  manifest?: string;
  hooks?: { manifest: string; events?: string[] }[];
  apply_method?: string;
};

/** One of Helm's own records. Reading them in place spares a process and its discovery. */
export type Revision = { version: number; status: string; record: KubeObject; stored(): Stored };

/** The kind in which Helm keeps its records. */
export function recordKind(driver = process.env.HELM_DRIVER || 'secret'): 'Secret' | 'ConfigMap' {
  if (/^secrets?$/.test(driver)) return 'Secret';
  if (/^configmaps?$/.test(driver)) return 'ConfigMap';
  const remedy = 'Unset it, or set it to secret or configmap.';
  throw new UsageError({
    reason: 'Unsupported',
    message: `ship cannot read the records of HELM_DRIVER=${driver}`,
    remedy,
  });
}

/** Oldest first. */
export async function readHistory(
  cluster: ClusterReader,
  { namespace, name }: ReleaseId,
  call: Call,
): Promise<Revision[]> {
  const query = { apiVersion: 'v1', kind: recordKind(), namespace, labelSelector: `owner=helm,name=${name}` };
  return (await cluster.list(query, call))
    .map((record) => {
      const { version, status = '' } = record.metadata.labels ?? {};
      return { version: Number(version), status, record, stored: once(() => unpack(record)) };
    })
    .sort((a, b) => a.version - b.version);
}

/** A preview may have no right to read Secrets. A deploy without it is stopped by preflight. */
export function historyIfReadable(
  cluster: ClusterReader,
  release: ReleaseId,
  call: Call,
): Promise<Revision[] | undefined> {
  return readHistory(cluster, release, call).catch(ignoreForbidden);
}

/** The revision that Helm upgrades from. */
export function currentOf(history: Revision[]): Revision | undefined {
  const last = history.at(-1);
  return last?.status === 'uninstalled' ? undefined : (history.findLast(isDeployed) ?? last);
}

/** Those that came to nothing since the last one that was deployed. */
export const failedSince = (history: Revision[]) =>
  history.slice(history.findLastIndex(isDeployed) + 1).filter(({ status }) => status === 'failed');

export const isDeployed = ({ status }: Revision) => status === 'deployed';
export const isPending = ({ status }: Revision) => status.startsWith('pending-');
export const isServerSide = (revision: Revision) => revision.stored().apply_method === 'ssa';

/** As the chart rendered them. */
export function objectsOf(revision: Revision | undefined): KubeObject[] {
  return read(revision?.stored().manifest ?? '', revision);
}

export function hookObjectsOf(revision: Revision | undefined): KubeObject[] {
  const hooks = revision?.stored().hooks?.filter(({ events }) => !events?.includes('test')) ?? [];
  return hooks.flatMap(({ manifest }) => read(manifest, revision));
}

/** The description that a revision was first deployed with, which a rollback does not carry along. */
export function descriptionOf(revision: Revision | undefined, history: Revision[]): string {
  const description = revision?.stored().info.description ?? '';
  const to = Number(/^Rollback to (\d+)$/.exec(description)?.[1]);
  return revision && to < revision.version
    ? descriptionOf(
        history.find(({ version }) => version === to),
        history,
      )
    : description;
}

/** Writes a record anew, unless it has changed since it was read. */
export async function rewrite(cluster: Cluster, { record }: Revision, stored: Stored, call: Call): Promise<void> {
  const packed = gzipSync(JSON.stringify(stored)).toString('base64');
  const release = record.kind === 'Secret' ? Buffer.from(packed).toString('base64') : packed;
  const labels = { ...record.metadata.labels, status: stored.info.status };
  try {
    await cluster.replace({ ...record, metadata: { ...record.metadata, labels }, data: { release } }, call);
  } catch (error) {
    // Where an answer was lost, the write conflicts with its own first attempt.
    const now = hasStatus(error, 409) && (await cluster.get(refOf(record), call));
    if (valueAt(now, ['data', 'release']) !== release) throw error;
  }
}

function read(text: string, revision: Revision | undefined): KubeObject[] {
  return readOutput(originalOf(text), { shown: `Helm revision ${revision?.version}` }).map(({ object }) => object);
}

function unpack(record: KubeObject): Stored {
  const data = String(valueAt(record, ['data', 'release']));
  try {
    const packed = Buffer.from(record.kind === 'Secret' ? Buffer.from(data, 'base64').toString() : data, 'base64');
    return JSON.parse(gunzipSync(packed).toString());
  } catch {
    throw new ShipError({
      reason: 'InvalidRecord',
      object: nameOf(record),
      message: "Helm's record of the release cannot be read",
      remedy: 'See what "helm history" says of it.',
    });
  }
}
