import pLimit from 'p-limit';
import { type KubeObject, keyOf } from '../kubernetes/objects/object.js';
import { type Failure, failureOf, ShipError } from '../system/errors.js';
import type { Logger } from '../system/logger.js';
import type { Final } from './final.js';
import { storeFinal } from './final.js';
import { type Rollback, rollbackTarget } from './history.js';
import { whoAmI } from './holder.js';
import type { LockedRelease } from './locked-release.js';
import { currentRevision, type InventoryItem, irreversibleSteps, type Revision } from './record.js';
import { writeRecordSecrets } from './record-secrets.js';
import {
  type Ended,
  type Entry,
  REQUESTED,
  readJournal,
  recordFailure,
  recover,
  type Undo,
  type Undone,
  undoTemporary,
} from './recovery.js';

/** What is known of the release so far. */
export type ReleaseFacts = Pick<
  Revision,
  'environment' | 'source' | 'dirty' | 'commit' | 'restores' | 'restart' | 'images' | 'change' | 'listedAs'
> & {
  inventory?: InventoryItem[];
};

export type Opening = {
  rollback?: Rollback;
  /** Why what a killed run left must stay, where another release is the cause. */
  kept?: string;
};

type Proven = Final & { changed: boolean; objects?: KubeObject[] };

/**
 * One change to one release. It opens, records each intent before its change, and is then finalized or undone by its
 * caller. Where the push is the deploy it is never opened, and keeps its entries in memory.
 */
export class ReleaseSession {
  readonly entries: Entry[] = [];
  /** Set from when the lock is asked for. */
  locked: LockedRelease | undefined;
  /** This run's line in the history, once there is one. */
  revision: Revision | undefined;
  /** From here on nothing is recorded or undone. */
  final = false;
  /** Set where an undo that was asked for could not be finished. */
  unfinished: Undone | undefined;
  // Another release's step may record the commit that they share.
  readonly #oneAtATime = pLimit(1);

  constructor(
    private readonly undoEntries: Undo,
    private readonly facts: () => ReleaseFacts,
  ) {}

  /** Takes the lock. `free` is the lease, where it was seen to be free. */
  async lock(locked: LockedRelease, logger: Logger, free: KubeObject | undefined, isUndo: boolean): Promise<void> {
    this.locked = locked;
    await locked.take(logger, free, isUndo);
  }

  /** Gives the lock back before anything is recorded. */
  async unlock(): Promise<void> {
    const { locked } = this;
    this.locked = undefined;
    await locked?.lock.free();
  }

  /** Rolls back what a killed run left. */
  async open(logger: Logger, { rollback, kept }: Opening, whenAbandoned: () => Promise<void>): Promise<void> {
    const { locked } = this;
    if (!locked) return;
    if (rollback) {
      // Whoever asks for an undo during a release means that release, not the good one before it.
      const failed = locked.waited && !locked.abandoned && locked.record.history.at(-1);
      if (failed && failed.status === 'undone' && rollback.to === undefined) {
        logger.warn(`release ${failed.number} was undone while this run waited, so it goes no further back`);
        locked.undoingTo = currentRevision(locked.record)?.number;
      }
      const to = rollbackTarget(locked, rollback)?.number ?? 0;
      await locked.lock.noteUndo(to);
      locked.undoingTo = to;
      const takeover = to === 0 && currentRevision(locked.record);
      if (takeover) await locked.write({ ...takeover, status: 'pending', failure: REQUESTED });
      // Rolling a killed undo back first would bring back the very pods that the user is getting away from.
      const last = locked.record.history.at(-1);
      if (last?.status === 'pending' && last.restores === to) {
        this.entries.push(...(await readJournal(locked, last)));
        this.revision = { ...last, failure: undefined, change: undefined, passed: undefined, manifests: undefined };
      }
    }
    if (locked.abandoned) await whenAbandoned();
    const asked = { requested: rollback !== undefined, except: this.revision, kept };
    this.unfinished = await recover(locked, this.undoEntries, logger, asked);
    if (this.unfinished)
      throw new ShipError({ reason: 'UndoFailed', message: 'the release that failed could not be taken back whole' });
  }

  record(entry: Entry): Promise<void> {
    return this.#oneAtATime(() => this.#record(entry));
  }

  async #record(entry: Entry): Promise<void> {
    if (this.final) return;
    const { locked } = this;
    if (locked) {
      const revision = this.#revisionIn(locked);
      const { length } = revision.journal;
      // Steps that ran before the lock was taken are recorded now.
      const stored = [...this.entries, entry].slice(length).map(async ({ saved, ...rest }, index) => {
        const label = `${revision.number}.undo-${length + index}`;
        return {
          ...rest,
          saved: saved === undefined ? saved : await writeRecordSecrets(locked.cluster, locked.release, label, saved),
        };
      });
      // Whatever becomes of this run, what it may have made stays known, for pruning.
      const known = new Set(locked.record.inventory.map(keyOf));
      const added = (this.facts().inventory ?? []).filter((item) => !known.has(keyOf(item)));
      const journal = [...revision.journal, ...(await Promise.all(stored))];
      // Set first: a write that fails may still have landed.
      this.revision = revision;
      await locked.write({ ...revision, journal }, [
        ...locked.record.inventory,
        ...added.map(({ ran: _ran, ...item }) => item),
      ]);
      this.revision = { ...revision, journal };
    }
    this.entries.push(entry);
  }

  /** Records that the release is proven, so that a later run can make it final along with the others of its change. */
  async pass({ changed, objects, ...final }: Proven): Promise<void> {
    const { locked } = this;
    if (!locked || !this.#isNew(changed, final)) return;
    const [revision, passed] = await Promise.all([
      this.#withObjects(locked, objects),
      writeRecordSecrets(locked.cluster, locked.release, `${this.#revisionIn(locked).number}.final`, final),
    ]);
    await locked.write({ ...revision, passed });
    this.revision = { ...revision, passed };
  }

  /** Makes the release final. One that changed nothing gets no line in the history. */
  async finalize({ changed, objects, ...final }: Proven): Promise<void> {
    const { locked } = this;
    if (!locked || !this.#isNew(changed, final)) return this.discard(final.inventory);
    await storeFinal(locked, await this.#withObjects(locked, objects), final);
    this.final = true;
  }

  #isNew(changed: boolean, { status }: Final): boolean {
    const last = this.locked?.record.history.findLast((one) => one.status !== 'undone' && one.status !== 'pending');
    return changed || (last?.status !== 'deployed' && last?.status !== status);
  }

  async #withObjects(locked: LockedRelease, objects: KubeObject[] | undefined): Promise<Revision> {
    const revision = this.#revisionIn(locked);
    const write = () => writeRecordSecrets(locked.cluster, locked.release, `${revision.number}.objects`, objects);
    const manifests = revision.manifests ?? (objects && (await write()));
    this.revision = revision;
    return { ...revision, manifests };
  }

  /** Ends a session that is no new release. */
  async discard(inventory?: InventoryItem[]): Promise<void> {
    await this.forget(inventory);
    this.final = true;
  }

  /** Takes this run out of the history. */
  async forget(inventory?: InventoryItem[]): Promise<void> {
    const { locked, revision } = this;
    const ran = (items: InventoryItem[]) =>
      items
        .flatMap((item) => (item.ran ? keyOf(item) + item.ran : []))
        .sort()
        .join();
    const current = locked && currentRevision(locked.record);
    // A deploy that changes nothing still takes over a release that was adopted, or whose environment was renamed.
    const environment = inventory ? this.facts().environment : current?.environment;
    const changesHands = current?.environment !== undefined && current.environment !== environment;
    if (locked && (revision || changesHands || (inventory && ran(inventory) !== ran(locked.record.inventory)))) {
      // A migration that ran with nothing else to change still stands between this release and the earlier ones.
      const history = locked.record.history
        .filter(({ number }) => number !== revision?.number)
        .map((one) =>
          one === current ? { ...one, environment, irreversible: irreversibleSteps(this.entries, one) } : one,
        );
      await locked.store({ history, inventory: inventory ?? locked.record.inventory });
    }
    this.revision = undefined;
  }

  /** Takes back all that was recorded. With `inDoubt`, a write may still land, so the next run looks again. */
  async undo(failure: Failure, logger: Logger, inDoubt = false): Promise<Undone> {
    const cause = failure.reason === 'Interrupted' ? 'interrupted' : 'failed';
    const undone = await this.undoEntries(this.entries, { cause, startedAt: this.revision?.startedAt }, logger);
    const written = undone.written && !inDoubt;
    await this.fail(written || (this.revision?.restart && !inDoubt) ? 'undone' : 'pending', failure, logger);
    return { ...undone, written };
  }

  /** For a run that ends with no undo. */
  undoTemporary(logger: Logger): Promise<string[]> {
    return undoTemporary(this.entries, this.undoEntries, logger);
  }

  /** Records how a failed release ended. */
  async fail(status: Ended, failure: Failure, { warn }: Logger): Promise<void> {
    if (!this.locked || !this.revision) return;
    await recordFailure(this.locked, this.#revisionIn(this.locked), status, failure).catch((error: unknown) =>
      warn(`the record could not be brought up to date: ${failureOf(error).message}`),
    );
  }

  async close(): Promise<void> {
    const { source, dirty } = this.facts();
    await this.locked?.lock.free(this.final && !dirty ? source : undefined);
  }

  #revisionIn({ record }: LockedRelease): Revision {
    const { inventory: _inventory, commit = this.revision?.commit, change, ...facts } = this.facts();
    return {
      number: (record.history.at(-1)?.number ?? 0) + 1,
      status: 'pending',
      ...facts,
      by: whoAmI(),
      startedAt: new Date().toISOString(),
      journal: [],
      ...this.revision,
      commit,
      change,
      irreversible: irreversibleSteps(this.entries),
    };
  }
}
