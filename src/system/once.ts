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
