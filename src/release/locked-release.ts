import { type Cluster, hasStatus } from '../kubernetes/cluster.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import type { Logger } from '../system/logger.js';
import { Lock, newestSource, undoingTo } from './lock.js';
import {
  type Past,
  type ReleaseRecord,
  type Revision,
  readRecord,
  recordSecretsOf,
  trimmed,
  writeRecord,
} from './record.js';
import { deleteRecordSecrets, listRecordSecrets } from './record-secrets.js';

export const MADE_BY_ANNOTATION = 'ship/made-by';

/** A release's lock, held, and its record, which only the holder writes. */
export class LockedRelease {
  /** Stops writing when the lock is lost. */
  readonly cluster: Cluster;
  readonly lock: Lock;
  record: ReleaseRecord = { history: [], inventory: [] };
  newestSource: string | undefined;
  undoingTo: number | undefined;
  /** The last holder of the lock never gave it back. */
  abandoned = false;
  /** Another run had the lock when this one asked for it. */
  waited = false;
  madeNamespace = false;
  rolledBack = false;
  /** Of the lease as the last holder left it. */
  leaseVersion: string | undefined;

  constructor(
    private readonly unguarded: Cluster,
    readonly release: ReleaseId,
    /** The same lock, where this run has held it before and given it back. */
    private readonly earlier?: LockedRelease,
  ) {
    this.lock = new Lock(unguarded, release);
    this.cluster = unguarded.guarded(() => this.lock.guard());
  }

  /** Plain data, with nothing to write with. */
  get past(): Past {
    const { record, newestSource, undoingTo, madeNamespace, rolledBack, abandoned, leaseVersion } = this;
    return { record, newestSource, undoingTo, madeNamespace, rolledBack, abandoned, leaseVersion };
  }

  /** Takes the lock, making its namespace if need be, and reads the record. */
  async take(logger: Logger, free?: KubeObject, isUndo = false): Promise<void> {
    const read = () => readRecord(this.cluster, this.release, logger);
    const early = free && read().catch(() => undefined);
    const { previous, abandoned, waited } = await this.lock
      .acquire(logger, free, isUndo)
      .catch(async (error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
        this.madeNamespace = await makeNamespace(this.unguarded, this.release);
        return this.lock.acquire(logger, undefined, isUndo);
      });
    const { earlier } = this;
    this.abandoned = abandoned || Boolean(earlier?.abandoned);
    this.waited = waited || Boolean(earlier?.waited);
    this.madeNamespace ||= Boolean(earlier?.madeNamespace);
    this.rolledBack = Boolean(earlier?.rolledBack);
    this.undoingTo = undoingTo(previous) ?? earlier?.undoingTo;
    this.newestSource = newestSource(previous);
    this.leaseVersion = previous?.metadata.resourceVersion;
    // Where nobody has held the lock since it was seen free, nobody has written the record either.
    this.record = (previous === free && (await early)) || (await read());
    if (abandoned) await this.#discard(await listRecordSecrets(this.cluster, this.release).catch(() => []));
  }

  /** Writes `revision` in the place of the one with its number, and removes the Secrets that nothing needs any more. */
  async write(revision: Revision, inventory = this.record.inventory): Promise<void> {
    const history = [...this.record.history.filter(({ number }) => number !== revision.number), revision];
    await this.store({ history: history.sort((a, b) => a.number - b.number), inventory });
  }

  async store(changed: Partial<ReleaseRecord>): Promise<void> {
    const before = recordSecretsOf(this.record.history).flat();
    const next = { ...this.record, ...changed };
    this.record = await writeRecord(this.cluster, this.release, { ...next, history: trimmed(next) });
    await this.#discard(before);
  }

  async #discard(candidates: string[]): Promise<void> {
    const needed = new Set(recordSecretsOf(this.record.history).flat());
    // A part that stays behind does no harm.
    await deleteRecordSecrets(
      this.cluster,
      this.release,
      candidates.filter((name) => !needed.has(name)),
    ).catch(() => {});
  }
}

/** Whether this call made it. */
export function makeNamespace(cluster: Cluster, { namespace, name }: ReleaseId): Promise<boolean> {
  const metadata = { name: namespace, annotations: { [MADE_BY_ANNOTATION]: name } };
  return cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata }).then(
    () => true,
    (error: unknown) => (hasStatus(error, 409) ? false : Promise.reject(error)),
  );
}
