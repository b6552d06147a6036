import type { ClusterReader } from '../kubernetes/cluster.js';
import { typeOf } from '../kubernetes/objects/object.js';
import { pause } from '../system/abort.js';
import type { Followed } from './kinds/index.js';
import type { Live } from './live.js';
import { type Feed, Mirror } from './mirror.js';

/** Looks at the objects. Gives the result, or the time at which to look again if nothing changes before. */
export type Look<Result> = (now: number) => { result: Result } | { wakeAt: number };

type WatchOptions = { deadlineMs: number; signal: AbortSignal; warn(text: string): void };

// A burst of changes is looked at once.
const COALESCE_MS = 10;
// How long watches are believed before their objects are listed again.
const LEAST_TRUSTED_MS = 4000;
const MOST_TRUSTED_MS = 30_000;
// A short deadline is meant for the pods.
const LEAST_LIST_MS = 15_000;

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

/**
 * Keeps a `Live` up to date. Once it is whole, calls `begin` for the look that is then taken after every change, and
 * after `wake`. A watch may be silent or behind, so a result counts only on objects that were listed for it.
 */
export async function watchUntil<Result>(
  cluster: ClusterReader,
  feeds: Feed[],
  { deadlineMs, signal, warn }: WatchOptions,
  begin: (live: Live, since: number, wake: () => void) => Look<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const started = performance.now();
  const elapsed = () => performance.now() - started;
  let changed = new AbortController();
  const wake = () => changed.abort();
  const mirror = new Mirror(cluster, feeds, { signal, warn, wake });
  try {
    const read = (watch: boolean) => mirror.read({ watch, withinMs: Math.max(deadlineMs, LEAST_LIST_MS) });
    await read(true);
    // The cluster's clock is read once: it moves in jumps, and timers need one that does not.
    const since = cluster.now() - elapsed();
    const look = begin(mirror.live, since, wake);
    let trustedMs = LEAST_TRUSTED_MS;
    let listAt = elapsed() + trustedMs;
    for (let isFresh = true; ; ) {
      changed = new AbortController();
      const lookedAt = elapsed();
      const seen = look(since + lookedAt);
      if ('result' in seen) {
        if (isFresh) return seen.result;
        await read(false);
        [isFresh, listAt] = [true, 0];
        continue;
      }
      isFresh = false;
      mirror.open();
      await pause(Math.min(seen.wakeAt - since, listAt) - elapsed(), changed.signal).catch(() => {});
      await pause(lookedAt + COALESCE_MS - elapsed(), mirror.failed);
      if (elapsed() < listAt) continue;
      await read(true);
      trustedMs = Math.min(2 * trustedMs, MOST_TRUSTED_MS);
      listAt = elapsed() + trustedMs;
    }
  } finally {
    mirror.close();
  }
}
