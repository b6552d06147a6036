import { setImmediate as nextTurn } from 'node:timers/promises';
import { unlessAborted } from './abort.js';
import type { Call } from './logger.js';

// One batch that hangs must not hold up the next.
const LONGEST_WAIT_MS = 500;

type Batch<Item, Value> = { items: Item[]; waiting: number; stop: AbortController; result: Promise<Value> };

/**
 * Does the work of many callers at once. Those who ask while a batch is under way form the next, so the work always
 * starts after its callers have asked, and none gets an older answer than it would alone. It stops when all have left.
 */
export function batched<Item, Value>(work: (items: Item[], call: Call) => Promise<Value>) {
  let open: Batch<Item, Value> | undefined;
  let running: Promise<void> | undefined;

  async function run(items: Item[], { signal }: AbortController): Promise<Value> {
    if (running) await unlessAborted(running, AbortSignal.timeout(LONGEST_WAIT_MS)).catch(() => {});
    await nextTurn();
    signal.throwIfAborted();
    open = undefined;
    const result = work(items, { signal });
    const ended = () => {
      if (running === own) running = undefined;
    };
    const own = result.then(ended, ended);
    running = own;
    return result;
  }

  return async (item: Item, { signal }: Call = {}): Promise<Value> => {
    if (!open) {
      const [items, stop] = [[], new AbortController()];
      open = { items, stop, waiting: 0, result: run(items, stop) };
    }
    const batch = open;
    batch.items.push(item);
    batch.waiting++;
    try {
      return await unlessAborted(batch.result, signal);
    } catch (error) {
      if (--batch.waiting === 0) batch.stop.abort(error);
      if (batch.waiting === 0 && open === batch) open = undefined;
      throw error;
    }
  };
}
