import { type ClusterReader, hasStatus, type Query, type Watcher } from '../kubernetes/cluster.js';
import { type KubeObject, keyOf, typeOf } from '../kubernetes/objects/object.js';
import { onAbort } from '../system/abort.js';
import { ShipError } from '../system/errors.js';
import type { Followed } from './kinds/index.js';
import { Live } from './live.js';
import type { Source } from './sources.js';

export type Feed = Source & { namespace?: string };

/** Looks at the objects. Gives the result, or the time at which to look again if nothing changes before. */
export type Look<Result> = (now: number) => { result: Result } | { wakeAt: number };

type WatchOptions = { deadlineMs: number; signal: AbortSignal; warn(text: string): void };

// A burst of changes is looked at once.
const COALESCE_MS = 10;

/** One for each kind and namespace, however many subjects read it. */
export function feedsOf(subjects: Followed[]): Feed[] {
  const feeds = new Map<string, Feed>();
  for (const { subject, kind } of subjects) {
    const { apiVersion, namespace, name } = subject;
    const loss = `its ${subject.kind} objects go unchecked`;
    for (const source of [...kind.sources, { apiVersion, kind: subject.kind, required: kind.required, loss }]) {
      const key = `${typeOf(source)} ${namespace}`;
      const earlier = feeds.get(key);
      // A cluster's CRDs come to megabytes: where one is wanted, ask for that one.
      const alone = namespace === undefined && { fieldSelector: earlier ? undefined : `metadata.name=${name}` };
      feeds.set(key, { ...source, ...earlier, namespace, ...alone });
    }
  }
  return [...feeds.values()];
}

/** Keeps a `Live` up to date. Once it is whole, calls `begin` for the look that is then taken after every change. */
export function watchUntil<Result>(
  cluster: ClusterReader,
  feeds: Feed[],
  { deadlineMs, signal, warn }: WatchOptions,
  begin: (live: Live, since: number) => Look<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const started = performance.now();
  const live = new Live();
  const unlisted = new Set(feeds);
  const stop = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let forget = () => {};

  return new Promise<Result>((resolve, reject) => {
    let session: { look: Look<Result>; since: number } | undefined;
    let lookedAt = -Infinity;
    let due = false;
    const look = () => {
      due = false;
      lookedAt = performance.now();
      const elapsed = lookedAt - started;
      try {
        if (!session) {
          // The cluster's clock is read once: it moves in jumps, and timers need one that does not.
          const since = cluster.now() - elapsed;
          session = { look: begin(live, since), since };
        }
        const seen = session.look(session.since + elapsed);
        if ('result' in seen) return resolve(seen.result);
        timer = setTimeout(look, Math.max(1, Math.min(deadlineMs, seen.wakeAt - session.since - elapsed)));
      } catch (error) {
        reject(error);
      }
    };
    const changed = (feed: Feed) => {
      unlisted.delete(feed);
      if (stop.signal.aborted || due || unlisted.size > 0) return;
      due = true;
      clearTimeout(timer);
      timer = setTimeout(look, Math.max(0, lookedAt + COALESCE_MS - performance.now()));
    };

    forget = onAbort(signal, () => reject(signal.reason));
    timer = setTimeout(() => reject(unanswered([...unlisted])), deadlineMs);
    for (const feed of feeds) {
      const { apiVersion, kind, namespace, fieldSelector } = feed;
      const query: Query = { apiVersion, kind, namespace, fieldSelector };
      cluster
        .watch(
          query,
          filing(live, () => changed(feed)),
          stop.signal,
        )
        .catch((error: unknown) => {
          if (stop.signal.aborted) return;
          if (feed.required || !hasStatus(error, 403)) return reject(error);
          warn(unwatched(feed));
          live.hide(feed, namespace);
          changed(feed);
        });
    }
  }).finally(() => {
    clearTimeout(timer);
    forget();
    stop.abort();
  });
}

export function unwatched({ kind, namespace, loss }: Feed): string {
  return `Not allowed to list and watch ${kind} objects${namespace ? ` in ${namespace}` : ''}, so ${loss}.`;
}

function filing(live: Live, changed: () => void): Watcher {
  const known = new Map<string, KubeObject>();
  const put = (object: KubeObject) => {
    known.set(keyOf(object), object);
    live.put(object);
  };
  const remove = (object: KubeObject) => {
    known.delete(keyOf(object));
    live.remove(object);
  };
  return {
    reset(objects) {
      const listed = new Set(objects.map(keyOf));
      for (const [key, object] of known) if (!listed.has(key)) remove(object);
      objects.forEach(put);
      changed();
    },
    change(type, object) {
      if (type === 'DELETED') remove(object);
      else put(object);
      changed();
    },
  };
}

function unanswered(feeds: Feed[]): ShipError {
  return new ShipError({
    reason: 'DeadlineExceeded',
    message: `the cluster did not list its ${[...new Set(feeds.map(({ kind }) => kind))].join(', ')} objects before the deadline`,
    remedy: 'Check the connection to the cluster, or raise the deadline.',
  });
}
