import type { Call } from './logger.js';

/** Makes the value when it is first asked for, and only then. */
export function once<Value>(make: () => Value): () => Value {
  let made: { value: Value } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

/** As `once`, for each key. */
export function memoize<Key, Value>(make: (key: Key) => Value, keyOf = (key: Key): unknown => key) {
  const made = new Map<unknown, Value>();
  return (key: Key): Value => {
    const id = keyOf(key);
    if (!made.has(id)) made.set(id, make(key));
    return made.get(id) as Value;
  };
}

/** As `once`, for each object, which it does not keep alive. */
export function memoizeWeakly<Key extends object, Value>(make: (key: Key) => Value) {
  const made = new WeakMap<Key, Value>();
  return (key: Key): Value => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key) as Value;
  };
}

/** Does the work for a key once, however many callers ask at a time. A failure is not remembered. */
export class SharedWork<Value> {
  private readonly started = new Map<string, { result: Promise<Value>; signal?: AbortSignal }>();

  async get(key: string, { signal }: Call, work: () => Promise<Value>, usable = (_: Value) => true): Promise<Value> {
    const earlier = this.started.get(key);
    const entry = earlier ?? { result: work(), signal };
    this.started.set(key, entry);
    const forget = () => this.started.get(key) === entry && this.started.delete(key);
    try {
      const value = await entry.result;
      if (!earlier || usable(value)) return value;
    } catch (error) {
      forget();
      // Work that another caller gave up on has not failed for this one.
      if (!earlier?.signal?.aborted || signal?.aborted) throw error;
    }
    forget();
    return this.get(key, { signal }, work);
  }
}
