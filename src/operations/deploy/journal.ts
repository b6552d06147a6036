import { keyOf } from '../../kubernetes/objects/object.js';
import { whoAmI } from '../../release/holder.js';
import type { LockedRelease } from '../../release/locked-release.js';
import type { InventoryItem, JournalEntry, Revision } from '../../release/record.js';
import { writeRecordSecrets } from '../../release/record-secrets.js';
import type { Failure } from '../../system/errors.js';
import type { Json } from '../../system/json.js';
import { redact } from '../../system/redact.js';
import type { Values } from '../../tasks/values.js';

export type Intent = { step: string; saved?: Json; irreversible?: true };

/** What this run has set out to change. With the lock held, each intent is in the record before its change begins. */
export class Journal {
  readonly intents: Intent[] = [];
  /** This run's entry in the history, once there is one. */
  revision: Revision | undefined;

  constructor(
    private readonly values: Partial<Values>,
    private readonly locked: () => LockedRelease | undefined,
  ) {}

  get irreversible(): Intent | undefined {
    return this.intents.find(({ irreversible }) => irreversible);
  }

  async add(intent: Intent): Promise<void> {
    const intents = [...this.intents, intent];
    const locked = this.locked();
    if (locked) {
      const revision = this.#revisionIn(locked);
      const { length } = revision.journal;
      const entries = intents.slice(length).map(async ({ saved, ...entry }, index): Promise<JournalEntry> => {
        if (saved === undefined) return entry;
        return {
          ...entry,
          saved: await writeRecordSecrets(
            locked.cluster,
            locked.release,
            `${revision.number}.undo-${length + index}`,
            saved,
          ),
        };
      });
      // Whatever becomes of this run, what it may have made stays known, for pruning.
      const known = new Set(locked.record.inventory.map(keyOf));
      const added = (this.values.inventory ?? [])
        .filter((item) => !known.has(keyOf(item)))
        .map(({ ran: _ran, ...item }) => item);
      await this.#write(locked, { ...revision, journal: [...revision.journal, ...(await Promise.all(entries))] }, [
        ...locked.record.inventory,
        ...added,
      ]);
    }
    this.intents.push(intent);
  }

  /** Makes the release final. */
  async succeed(status: 'deployed' | 'applied', inventory: InventoryItem[]): Promise<void> {
    const locked = this.locked();
    if (!locked) return;
    const revision = this.#revisionIn(locked);
    const objects = this.values.manifests?.map(({ object }) => object);
    const manifests =
      objects && (await writeRecordSecrets(locked.cluster, locked.release, `${revision.number}.objects`, objects));
    await this.#write(locked, { ...revision, status, manifests, journal: [] }, inventory);
  }

  /** Takes this run out of the history: only the user's own steps had anything to record. */
  async drop(inventory?: InventoryItem[]): Promise<void> {
    if (this.revision) await this.locked()?.forget(this.revision, inventory);
    this.revision = undefined;
  }

  async fail(status: Ended, failure: Failure): Promise<void> {
    const locked = this.locked();
    if (locked && this.revision) await this.#write(locked, failed(this.#revisionIn(locked), status, failure));
  }

  #revisionIn({ record }: LockedRelease): Revision {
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

  async #write(locked: LockedRelease, revision: Revision, inventory?: InventoryItem[]): Promise<void> {
    await locked.write(revision, inventory);
    this.revision = revision;
  }
}

export type Ended = 'undone' | 'stuck' | 'pending';

/** The journal stays until its undo is through. */
export function failed(revision: Revision, status: Ended, { step, reason, object, message }: Failure): Revision {
  const failure = { step, reason, object, message: redact(message).slice(0, 1000) };
  return { ...revision, status, failure, journal: status === 'undone' ? [] : revision.journal };
}
