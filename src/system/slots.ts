import { onAbort } from './abort.js';

/** Limits how much runs at once. Unlike a plain queue, a waiter can leave it or go first. */
export class Slots {
  private readonly waiting: { first: Set<() => void>; rest: Set<() => void> } = { first: new Set(), rest: new Set() };

  constructor(private free: number) {}

  async run<Value>(work: () => Promise<Value>, signal: AbortSignal, place: 'first' | 'rest' = 'rest'): Promise<Value> {
    signal.throwIfAborted();
    if (this.free > 0) this.free--;
    else await this.turn(this.waiting[place], signal);
    try {
      return await work();
    } finally {
      const [next] = this.waiting.first.size > 0 ? this.waiting.first : this.waiting.rest;
      if (next) next();
      else this.free++;
    }
  }

  private turn(queue: Set<() => void>, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const start = () => {
        queue.delete(start);
        forget();
        resolve();
      };
      queue.add(start);
      const forget = onAbort(signal, () => {
        queue.delete(start);
        reject(signal.reason);
      });
    });
  }
}
