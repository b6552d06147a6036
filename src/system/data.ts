export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export const recordsIn = (list: unknown) => (Array.isArray(list) ? list.filter(isRecord) : []);

export type Path = readonly (string | number)[];

export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const step of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step)) return undefined;
    value = (value as Record<string | number, unknown>)[step];
  }
  return value;
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Those of `names` that `values` has. */
export function pick(values: unknown, names: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(Object.entries(isRecord(values) ? values : {}).filter(([name]) => names.includes(name)));
}

/** Only these methods of `client`: a cast or a plain JavaScript task finds no others. */
export function methodsOf<Client, Name extends keyof Client>(
  client: Client,
  names: readonly Name[],
): Pick<Client, Name> {
  return Object.fromEntries(names.map((name) => [name, (client[name] as () => unknown).bind(client)])) as never;
}
