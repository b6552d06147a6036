import type { Failure } from '../failure/error.js';
import { keyOf } from '../objects/object.js';
import type { Json } from '../pipeline/task.js';
import type { InventoryItem } from '../release/change.js';
import type { Custody } from '../release/custody.js';
import { whoAmI } from '../release/holder.js';
import { storeParcel } from '../release/parcels.js';
import type { JournalEntry, Revision } from '../release/record.js';
import type { Values } from '../tasks/values.js';
import { redact } from '../text/secrets.js';

export type Intent = { step: string; saved?: Json; irreversible?: true };

/** What this run has set out to change. With the lock held, each intent is in the record before its change begins. */
export class Journal {
  readonly intents: Intent[] = [];
  /** This run's entry in the history, once there is one. */
  revision: Revision | undefined;

  constructor(
    private readonly values: Partial<Values>,
    private readonly custody: () => Custody | undefined,
  ) {}

  get irreversible(): Intent | undefined {
    return this.intents.find(({ irreversible }) => irreversible);
  }

  async add(intent: Intent): Promise<void> {
    const intents = [...this.intents, intent];
    const custody = this.custody();
    if (custody) {
      const revision = this.#revisionIn(custody);
      const { length } = revision.journal;
      const entries = intents.slice(length).map(async ({ saved, ...entry }, index): Promise<JournalEntry> => {
        if (saved === undefined) return entry;
        return {
          ...entry,
          saved: await storeParcel(
            custody.cluster,
            custody.release,
            `${revision.number}.undo-${length + index}`,
            saved,
          ),
        };
      });
      // Whatever becomes of this run, what it may have made stays known, for pruning.
      const known = new Set(custody.record.inventory.map(keyOf));
      const added = (this.values.inventory ?? [])
        .filter((item) => !known.has(keyOf(item)))
        .map(({ ran: _ran, ...item }) => item);
      await this.#write(custody, { ...revision, journal: [...revision.journal, ...(await Promise.all(entries))] }, [
        ...custody.record.inventory,
        ...added,
      ]);
    }
    this.intents.push(intent);
  }

  /** Makes the release final. */
  async succeed(status: 'deployed' | 'applied', inventory: InventoryItem[]): Promise<void> {
    const custody = this.custody();
    if (!custody) return;
    const revision = this.#revisionIn(custody);
    const objects = this.values.manifests?.map(({ object }) => object);
    const manifests =
      objects && (await storeParcel(custody.cluster, custody.release, `${revision.number}.objects`, objects));
    await this.#write(custody, { ...revision, status, manifests, journal: [] }, inventory);
  }

  /** Takes this run out of the history: only the user's own steps had anything to record. */
  async drop(inventory?: InventoryItem[]): Promise<void> {
    if (this.revision) await this.custody()?.forget(this.revision, inventory);
    this.revision = undefined;
  }

  async fail(status: Ended, failure: Failure): Promise<void> {
    const custody = this.custody();
    if (custody && this.revision) await this.#write(custody, failed(this.#revisionIn(custody), status, failure));
  }

  #revisionIn({ record }: Custody): Revision {
    const { source, images = [], commit, restores } = this.values;
    return {
      number: (record.history.at(-1)?.number ?? 0) + 1,
      status: 'pending',
      source: source?.commit ?? '',
      dirty: source?.dirty || undefined,
      restores,
      images,
      by: whoAmI(),
      startedAt: new Date().toISOString(),
      journal: [],
      ...this.revision,
      commit: commit ?? undefined,
    };
  }

  async #write(custody: Custody, revision: Revision, inventory?: InventoryItem[]): Promise<void> {
    await custody.write(revision, inventory);
    this.revision = revision;
  }
}

export type Ended = 'undone' | 'stuck' | 'pending';

/** The journal stays until its undo is through. */
export function failed(revision: Revision, status: Ended, { step, reason, object, message }: Failure): Revision {
  const failure = { step, reason, object, message: redact(message).slice(0, 1000) };
  return { ...revision, status, failure, journal: status === 'undone' ? [] : revision.journal };
}
