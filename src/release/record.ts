import { gunzipSync, gzipSync } from 'node:zlib';
import type { Image } from '../image/image.js';
import { type Cluster, type ClusterReader, retryOnConflict } from '../kubernetes/cluster.js';
import type { KubeObject, Metadata, ObjectRef } from '../kubernetes/objects/object.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import { valueAt } from '../system/data.js';
import { type Failure, ShipError } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import { RECORD_LABEL, type SecretNames } from './record-secrets.js';

const FORMAT = 1;
const KEPT = 10;

/** A step's saved value, or the mark that it cannot be undone. */
export type JournalEntry<Saved = SecretNames> = {
  step: string;
  /** Tells a built-in step from a user's of the same name. */
  builtIn?: true;
  saved?: Saved;
  irreversible?: true;
  /** It is undone even where the release stays. */
  temporary?: true;
};

export type Revision = {
  number: number;
  /**
   * `pending`: under way, or cut off; the next run rolls it back. `applied`: no rollout was followed.
   * `stuck`: failed, and left as it was.
   */
  status: 'pending' | 'deployed' | 'applied' | 'undone' | 'stuck';
  /** The name of the environment that made it. Older records lack it. */
  environment?: string;
  /** The user's commit. */
  source: string;
  dirty?: boolean;
  /** Ship's commit. */
  commit?: string;
  /** The earlier release that `ship undo` went back to. */
  restores?: number;
  /** A restart, which is in the history only while it runs. */
  restart?: true;
  /** The irreversible steps that ran. */
  irreversible?: string[];
  images: Image[];
  by: string;
  startedAt: string;
  failure?: Pick<Failure, 'step' | 'reason' | 'object' | 'message'>;
  /** Shared by the releases that changed together. `project` is the path of their `ship.yaml` from this one's. */
  change?: { id: string; project: string };
  /** Its place under `releases`, as `PROJECT/ENVIRONMENT/NAME`. */
  listedAs?: string;
  /** What making it final takes, from when it has passed until it is final. */
  passed?: SecretNames;
  /** The objects as they were rendered. */
  manifests?: SecretNames;
  /** What to undo, oldest first. Of those that went through, only a first release over existing objects keeps it. */
  journal: JournalEntry[];
};

export type ReleaseRecord = {
  /** Oldest first. */
  history: Revision[];
  inventory: InventoryItem[];
  /** Of its ConfigMap. */
  metadata?: Metadata;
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
  const first = record.history.filter(({ restart }) => !restart).at(-KEPT)?.number ?? 0;
  return record.history.filter((revision) => revision === current || revision.number >= first);
}

export function recordSecretsOf(history: readonly Revision[]): SecretNames[] {
  return history.flatMap(({ manifests, passed, journal }) =>
    [manifests, passed, ...journal.map(({ saved }) => saved)].filter((secrets) => secrets !== undefined),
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
    return { history, inventory, metadata: stored.metadata };
  } catch (cause) {
    const remedy = `Restore it, or start the history afresh with: kubectl -n ${release.namespace} delete configmap ${stored.metadata.name}`;
    throw new ShipError(
      { reason: 'RecordDamaged', object, message: "the release's record cannot be read", remedy },
      { cause },
    );
  }
}

/** The record as a ConfigMap. */
export function storedRecord(release: ReleaseId, { history, inventory, metadata }: ReleaseRecord): KubeObject {
  const { apiVersion, kind, namespace, name } = recordOf(release);
  return {
    ...{ apiVersion, kind },
    metadata: { ...metadata, namespace, name, labels: { ...metadata?.labels, [RECORD_LABEL]: release.name } },
    data: { format: String(FORMAT), history: JSON.stringify(history) },
    binaryData: { inventory: gzipSync(JSON.stringify(inventory)).toString('base64') },
  };
}

/** For the holder of the lock. Others may label or annotate the ConfigMap meanwhile, and that stays. */
export function writeRecord(cluster: Cluster, release: ReleaseId, record: ReleaseRecord): Promise<ReleaseRecord> {
  const write = async (attempt: number) => {
    const known = attempt > 1 ? (await cluster.get(recordOf(release)))?.metadata : record.metadata;
    const object = storedRecord(release, { ...record, metadata: known });
    return { ...record, metadata: (await (known ? cluster.replace(object) : cluster.create(object))).metadata };
  };
  return retryOnConflict(write);
}

/** An object that a release applied, and may later prune. */
export type InventoryItem = ObjectRef & {
  /** The hash of a Job that completed, or of its spec: it is not run again, even if it has vanished. */
  ran?: string;
  /** A hook that may or may not exist, and is no object of the release. `ran` is its fingerprint. */
  hook?: true;
  /** The pipeline step that made it, where it is in no manifest. */
  step?: string;
};

/** What earlier runs left in the cluster. */
export type Past = {
  record: ReleaseRecord;
  /** The newest commit that a run found to be deployed. */
  newestSource?: string;
  /** The release that `ship undo` is going back to, or was when it was killed. */
  undoingTo?: number;
  /** This run made the namespace, to keep its lock in. */
  madeNamespace?: boolean;
  /** This run has rolled back a release that never went through. */
  rolledBack?: boolean;
  /** Another run, which holds the lock now. */
  heldBy?: string;
  /** The last holder of the lock never gave it back. */
  abandoned?: boolean;
  /** Changes whenever a run takes the lock. */
  leaseVersion?: string;
};

/** Undefined where there are none. */
export function irreversibleSteps(
  journal: readonly JournalEntry<unknown>[],
  { irreversible = [] }: Partial<Revision> = {},
) {
  const steps = new Set([...irreversible, ...journal.flatMap((entry) => (entry.irreversible ? entry.step : []))]);
  return steps.size > 0 ? [...steps] : undefined;
}
