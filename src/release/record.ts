import { gunzipSync, gzipSync } from 'node:zlib';
import type { Image } from '../image/image.js';
import { type Cluster, type ClusterReader, hasStatus } from '../kubernetes/cluster.js';
import type { KubeObject, ObjectRef } from '../kubernetes/objects/object.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import { valueAt } from '../system/data.js';
import { type Failure, ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { RECORD_LABEL, type SecretNames } from './record-secrets.js';

const FORMAT = 1;
const KEPT = 10;

/** A step's saved value, or the mark that it cannot be undone. */
export type JournalEntry = { step: string; saved?: SecretNames; irreversible?: true };

export type Revision = {
  number: number;
  /**
   * `pending`: under way, or cut off; the next run rolls it back. `applied`: no rollout was followed.
   * `stuck`: failed, and left as it was.
   */
  status: 'pending' | 'deployed' | 'applied' | 'undone' | 'stuck';
  /** The user's commit. */
  source: string;
  dirty?: boolean;
  /** Ship's commit. */
  commit?: string;
  /** The earlier release that `ship undo` went back to. */
  restores?: number;
  images: Image[];
  by: string;
  startedAt: string;
  failure?: Pick<Failure, 'step' | 'reason' | 'object' | 'message'>;
  /** The objects as they were rendered. */
  manifests?: SecretNames;
  /** What to undo, oldest first. Empty once there is nothing. */
  journal: JournalEntry[];
};

export type ReleaseRecord = {
  /** Oldest first. */
  history: Revision[];
  inventory: InventoryItem[];
  resourceVersion?: string;
};

export function recordOf({ namespace, name }: ReleaseId): ObjectRef {
  return { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: `ship.${name}` };
}

export const wentThrough = ({ status }: Revision) => status === 'deployed' || status === 'applied';

/** The newest release that went through. */
export function currentRevision({ history }: ReleaseRecord): Revision | undefined {
  return history.findLast(wentThrough);
}

/** The last ten, and the current one however many failures have followed it. */
export function trimmed(record: ReleaseRecord): Revision[] {
  const current = currentRevision(record);
  return record.history.filter((revision, index) => revision === current || index >= record.history.length - KEPT);
}

export function recordSecretsOf(history: readonly Revision[]): SecretNames[] {
  return history.flatMap(({ manifests, journal }) =>
    [manifests, ...journal.map(({ saved }) => saved)].filter((secrets) => secrets !== undefined),
  );
}

export async function readRecord(cluster: ClusterReader, release: ReleaseId, call: Call): Promise<ReleaseRecord> {
  const stored = await cluster.get(recordOf(release), call);
  if (!stored) return { history: [], inventory: [] };
  const object = `ConfigMap/${stored.metadata.name}`;
  const format = Number(valueAt(stored, ['data', 'format']));
  if (format > FORMAT) {
    throw new ShipError({
      reason: 'RecordTooNew',
      object,
      message: `a newer ship wrote this record (format ${format})`,
      remedy: 'Upgrade ship.',
    });
  }
  try {
    const history: Revision[] = JSON.parse(String(valueAt(stored, ['data', 'history'])));
    const inventory = JSON.parse(
      gunzipSync(Buffer.from(String(valueAt(stored, ['binaryData', 'inventory'])), 'base64')).toString(),
    );
    if (!history.every(({ journal }) => Array.isArray(journal)) || !Array.isArray(inventory))
      throw new TypeError('wrong shape');
    return { history, inventory, resourceVersion: stored.metadata.resourceVersion };
  } catch (cause) {
    const remedy = `Restore it, or start the history afresh with: kubectl -n ${release.namespace} delete configmap ${stored.metadata.name}`;
    throw new ShipError(
      { reason: 'RecordDamaged', object, message: "the release's record cannot be read", remedy },
      { cause },
    );
  }
}

/** Fails if anyone else has written the record since it was read. */
export async function writeRecord(cluster: Cluster, release: ReleaseId, record: ReleaseRecord): Promise<ReleaseRecord> {
  const { apiVersion, kind, namespace, name } = recordOf(release);
  const { resourceVersion } = record;
  const history = JSON.stringify(record.history);
  const inventory = gzipSync(JSON.stringify(record.inventory)).toString('base64');
  const object: KubeObject = {
    apiVersion,
    kind,
    metadata: { namespace, name, labels: { [RECORD_LABEL]: release.name }, resourceVersion },
    data: { format: String(FORMAT), history },
    binaryData: { inventory },
  };
  const stored = await (resourceVersion ? cluster.replace(object) : cluster.create(object)).catch(
    async (error: unknown) => {
      // An earlier attempt may have landed with its answer lost.
      const found = hasStatus(error, 409) ? await cluster.get(recordOf(release)) : undefined;
      if (
        found &&
        valueAt(found, ['data', 'history']) === history &&
        valueAt(found, ['binaryData', 'inventory']) === inventory
      )
        return found;
      throw error;
    },
  );
  return { ...record, resourceVersion: stored.metadata.resourceVersion };
}

/** An object that a release applied, and may later prune. */
export type InventoryItem = ObjectRef & {
  /** The hash of a Job that completed, or of its spec: it is not run again, even if it has vanished. */
  ran?: string;
  /** The pipeline step that made it, where it is in no manifest. */
  step?: string;
};
