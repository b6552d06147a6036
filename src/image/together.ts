import { setMaxListeners } from 'node:events';

/** Like `Promise.all`, but the first failure stops the rest, and nothing is still writing when it is thrown. */
export async function together<Item, Result>(
  items: readonly Item[],
  outer: AbortSignal | undefined,
  work: (item: Item, signal: AbortSignal) => Promise<Result>,
): Promise<Result[]> {
  outer?.throwIfAborted();
  const stop = new AbortController();
  const signal = outer ? AbortSignal.any([outer, stop.signal]) : stop.signal;
  // Every request under way listens to it.
  setMaxListeners(0, signal);
  const results = items.map((item) => work(item, signal));
  await Promise.all(results.map((result) => result.catch((error: unknown) => stop.abort(error))));
  signal.throwIfAborted();
  return Promise.all(results);
}

/** `together`, for two kinds of work. */
export async function both<First, Second>(
  outer: AbortSignal | undefined,
  first: (signal: AbortSignal) => Promise<First>,
  second: (signal: AbortSignal) => Promise<Second>,
): Promise<[First, Second]> {
  const results = await together([first, second], outer, (work, signal): Promise<unknown> => work(signal));
  return results as [First, Second];
}
