import { ApiError, type Cluster, hasStatus, retryOnConflict } from '../kubernetes/cluster.js';
import type { KubeObject, ObjectRef } from '../kubernetes/objects/object.js';
import type { ReleaseId } from '../kubernetes/objects/ownership-labels.js';
import { pause, unlessAborted } from '../system/abort.js';
import { valueAt } from '../system/data.js';
import { ShipError } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import { holderIdentity, isKnownDead, whoAmI } from './holder.js';

const LEASE_SECONDS = 15;
const RENEW_MS = 3000;
// Short of the lease by enough for a write to land, and for the clocks to differ.
const TRUSTED_MS = 9000;
const POLL_MS = 400;
const HOLDER = 'ship/holder';
const NEWEST = 'ship/newest-source';
const UNDOING = 'ship/undoing-to';

export class LockLost extends ShipError {}

export function leaseOf({ namespace, name }: ReleaseId): ObjectRef {
  return { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace, name: `ship.${name}` };
}

const holderOf = (lease: KubeObject | undefined) => String(valueAt(lease, ['spec', 'holderIdentity']) ?? '');

/** Who holds the lease, unless it is free. */
export function heldBy(lease: KubeObject | undefined, now: number): string | undefined {
  const holder = holderOf(lease);
  const renewed = Date.parse(String(valueAt(lease, ['spec', 'renewTime'])));
  const seconds = Number(valueAt(lease, ['spec', 'leaseDurationSeconds']));
  if (!holder || !(now < renewed + seconds * 1000) || isKnownDead(holder)) return undefined;
  return lease?.metadata.annotations?.[HOLDER] ?? holder;
}

/** The newest commit that was found to be deployed. An unchanged run writes no record, yet must outrank older ones. */
export const newestSource = (lease: KubeObject | undefined) => lease?.metadata.annotations?.[NEWEST];

/** The release that a `ship undo` was going back to, where that has not given the lock back. 0 stands for none. */
export function undoingTo(lease: KubeObject | undefined): number | undefined {
  const number = lease?.metadata.annotations?.[UNDOING];
  return number ? Number(number) : undefined;
}

/** Whether its last holder gave it back. */
export const isFree = (lease: KubeObject | undefined) => holderOf(lease) === '';

/** One run's exclusive right to change a release. */
export class Lock {
  readonly #identity = holderIdentity();
  readonly #lost = new AbortController();
  /** Ship's annotations that this run has set or removed. The others stay as they are. */
  readonly #notes: Record<string, string | undefined> = {};
  #lease: KubeObject | undefined;
  #renewedAt = 0;
  #renewing: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly release: ReleaseId,
  ) {}

  /** Fires when another run is found to hold the lock. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /**
   * Waits for its turn. Resolves to the lease as the last holder left it. A missing namespace answers 404.
   * `free` is the lease where it was seen to be free: while that still stands, one request takes the lock.
   */
  async acquire(
    { signal, progress }: Logger,
    free?: KubeObject,
    isUndo = false,
  ): Promise<{ previous?: KubeObject; abandoned: boolean; waited: boolean }> {
    if (!isUndo) this.#notes[UNDOING] = undefined;
    let previous = free;
    let waited = false;
    if (free)
      await this.#write(free, this.#identity).catch(
        (error: unknown) => error instanceof ApiError || Promise.reject(error),
      );
    while (!this.#lease) {
      const lease = await this.cluster.get(leaseOf(this.release), { signal });
      const holder = heldBy(lease, this.cluster.now());
      // A write whose answer was lost may have landed.
      if (holderOf(lease) === this.#identity) this.#lease = lease;
      else if (holder) {
        waited = true;
        progress(`waiting for the lock, held by ${holder}`);
        await pause(POLL_MS * (0.5 + Math.random()), signal);
      } else {
        previous = lease;
        await this.#write(lease, this.#identity).catch(
          (error: unknown) => hasStatus(error, 409) || Promise.reject(error),
        );
      }
    }
    // A failed renewal is no news until a write needs the lock.
    this.#timer = setInterval(() => this.#renew().catch(() => {}), RENEW_MS).unref();
    return { previous, abandoned: holderOf(previous) !== '', waited };
  }

  /** Awaited before every write: resolves only while the lock is certainly still ours. */
  async guard(): Promise<void> {
    this.lost.throwIfAborted();
    while (Date.now() - this.#renewedAt > TRUSTED_MS) await this.#renew();
  }

  /** Kept until the lock is given back, so that a `ship undo` that is killed and run again goes no further. */
  async noteUndo(to: number): Promise<void> {
    this.#notes[UNDOING] = String(to);
    while (undoingTo(this.#lease) !== to) await this.#renew();
  }

  /** Never fails: a lease that cannot be given back runs out. */
  async free(newest?: string): Promise<void> {
    clearInterval(this.#timer);
    if (!this.#lease || this.lost.aborted) return;
    const giveBack = async (attempt: number) => {
      await this.#renewing?.catch(() => {});
      Object.assign(this.#notes, { [UNDOING]: undefined }, newest && { [NEWEST]: newest });
      const lease = attempt > 1 ? await this.cluster.get(leaseOf(this.release)) : this.#lease;
      if (holderOf(lease) === this.#identity) await this.#write(lease, undefined);
    };
    await unlessAborted(retryOnConflict(giveBack), AbortSignal.timeout(RENEW_MS)).catch(() => {});
  }

  #renew(): Promise<void> {
    this.#renewing ??= this.#write(this.#lease, this.#identity)
      .catch(async (error: unknown) => {
        if (!hasStatus(error, 409, 404)) throw error;
        const lease = await this.cluster.get(leaseOf(this.release));
        if (holderOf(lease) === this.#identity) this.#lease = lease;
        else this.#lose(lease);
      })
      .finally(() => {
        this.#renewing = undefined;
      });
    return this.#renewing;
  }

  #lose(lease: KubeObject | undefined): never {
    clearInterval(this.#timer);
    const taker = heldBy(lease, this.cluster.now());
    const message = `this run lost the release's lock${taker ? ` to ${taker}` : ''}, and has stopped writing`;
    const remedy = 'The run that takes the lock rolls back what this one left. See how it ended, or run again.';
    this.#lost.abort(new LockLost({ reason: 'LockLost', message, remedy }));
    throw this.lost.reason;
  }

  async #write(lease: KubeObject | undefined, holder: string | undefined) {
    const { apiVersion, kind, namespace, name } = leaseOf(this.release);
    const annotations = { ...lease?.metadata.annotations, ...this.#notes, [HOLDER]: holder && whoAmI() };
    // The server's clock, so that runners whose own clocks differ agree on when the lease runs out.
    const renewTime = new Date(this.cluster.now()).toISOString().replace('Z', '000Z');
    const next = {
      ...{ apiVersion, kind },
      metadata: { ...lease?.metadata, namespace, name, annotations: annotations as Record<string, string> },
      spec: { holderIdentity: holder, leaseDurationSeconds: LEASE_SECONDS, renewTime },
    };
    const sentAt = Date.now();
    this.#lease = await (lease ? this.cluster.replace(next) : this.cluster.create(next));
    this.#renewedAt = sentAt;
  }
}
