import { type ClusterReader, hasStatus, type Watcher } from '../kubernetes/cluster.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import { onAbort, unlessAborted } from '../system/abort.js';
import { ShipError, Unseen } from '../system/errors.js';
import { Live, placeOf } from './live.js';
import type { Source } from './sources.js';

export type Feed = Source & { namespace?: string };

/** Lists and watches feeds into a `Live`. */
export class Mirror {
  readonly live = new Live();
  readonly #failure = new AbortController();
  /** Fires with the caller's signal, or with why the objects cannot be seen. */
  readonly failed: AbortSignal = this.#failure.signal;
  readonly #watchers: Map<Feed, Watcher>;
  readonly #forget: () => void;
  #reading = new AbortController();
  /** Lets the watches open. Where the first lists settle everything, none is needed. */
  open!: () => void;
  readonly #opened = new Promise<void>((resolve) => {
    this.open = resolve;
  });

  constructor(
    private readonly cluster: ClusterReader,
    feeds: Feed[],
    private readonly options: { signal: AbortSignal; warn(text: string): void; wake(): void },
  ) {
    this.#watchers = new Map(feeds.map((feed) => [feed, filing(this.live, options.wake)]));
    this.#forget = onAbort(options.signal, () => this.#failure.abort(options.signal.reason));
    onAbort(this.failed, options.wake);
  }

  /** Ends the watches, and resolves once every feed is listed afresh. With `watch`, it goes on from there. */
  async read({ watch, withinMs }: { watch: boolean; withinMs: number }): Promise<void> {
    this.#reading.abort();
    this.#reading = new AbortController();
    const { signal } = this.#reading;
    const unlisted = new Set(this.#watchers.keys());
    const timer = setTimeout(() => this.#failure.abort(unanswered([...unlisted])), withinMs);
    const lists = [...this.#watchers].map(([feed, watcher]) =>
      new Promise<void>((listed) => {
        const { apiVersion, kind, namespace, fieldSelector } = feed;
        const query = { apiVersion, kind, namespace, fieldSelector };
        const reset = (objects: KubeObject[]) => {
          watcher.reset(objects);
          listed();
          return watch ? unlessAborted(this.#opened, signal) : undefined;
        };
        const reading = watch
          ? this.cluster.watch(query, { ...watcher, reset }, signal)
          : this.cluster.list(query, { signal }).then(reset);
        reading.catch((error: unknown) => signal.aborted || listed(this.#lose(feed, error)));
      }).then(() => unlisted.delete(feed)),
    );
    await unlessAborted(Promise.all(lists), this.failed).finally(() => clearTimeout(timer));
  }

  close(): void {
    this.#forget();
    this.#reading.abort();
  }

  #lose(feed: Feed, error: unknown): void {
    if (!feed.required && hasStatus(error, 403)) {
      this.options.warn(unwatched(feed));
      this.#watchers.delete(feed);
      this.live.hide(feed, feed.namespace);
      this.options.wake();
    } else this.#failure.abort(error instanceof ShipError ? new Unseen(error.failure, { cause: error }) : error);
  }
}

export function unwatched({ kind, namespace, loss }: Feed): string {
  return `Not allowed to list and watch ${kind} objects${namespace ? ` in ${namespace}` : ''}, so ${loss}.`;
}

function filing(live: Live, changed: () => void): Watcher {
  const known = new Map<string, KubeObject>();
  const put = (object: KubeObject) => {
    known.set(placeOf(object).key, object);
    live.put(object);
  };
  const remove = (object: KubeObject) => {
    known.delete(placeOf(object).key);
    live.remove(object);
  };
  return {
    reset(objects) {
      const listed = new Set(objects.map((object) => placeOf(object).key));
      for (const [key, object] of known) if (!listed.has(key)) remove(object);
      for (const object of objects)
        if (known.get(placeOf(object).key)?.metadata.resourceVersion !== (object.metadata.resourceVersion ?? ''))
          put(object);
      changed();
    },
    change(type, object) {
      if (type === 'DELETED') remove(object);
      else put(object);
      changed();
    },
  };
}

function unanswered(feeds: Feed[]): Unseen {
  return new Unseen({
    reason: 'DeadlineExceeded',
    message: `the cluster did not list its ${[...new Set(feeds.map(({ kind }) => kind))].join(', ')} objects before the deadline`,
    remedy: 'Check the connection to the cluster, or raise the deadline.',
  });
}
