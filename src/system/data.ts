import { hash } from 'node:crypto';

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

/** A copy of `root` with `value` at `path`, making the maps that are missing. What is off the path is shared. */
export function withValue<Root>(root: Root, [step, ...rest]: Path, value: unknown): Root {
  if (step === undefined) return value as Root;
  const child = withValue(valueAt(root, [step]), rest, value);
  if (Array.isArray(root)) return root.map((item, index) => (index === step ? child : item)) as Root;
  return { ...(isRecord(root) ? root : {}), [step]: child } as Root;
}

export const unicodeEscape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** The same JSON, with escapes for whatever would act on a terminal or a CI log. */
export function disarmJson(json: string): string {
  return json.replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]|#(?=#\w*\[)/g, unicodeEscape);
}

/** Plain data. The fields of a Kubernetes object are `unknown`, so only the top level is checked. */
export type Json = string | number | boolean | null | readonly unknown[] | { readonly [key: string]: unknown };

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Undefined where `bytes` are not one JSON object. */
export function jsonObject(bytes: Buffer | string): Record<string, unknown> | undefined {
  const value = parseJson(bytes.toString().replace(/^\uFEFF/, ''));
  return isRecord(value) ? value : undefined;
}

/** JSON with sorted keys, so that equal content gives equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** SHA-256 of the content, in hex. */
export function contentHash(value: unknown): string {
  return hash('sha256', canonicalJson(value));
}

/** One of each, in the order in which they first come. */
export function distinct<Item>(items: readonly Item[], keyOf: (item: Item) => string = JSON.stringify): Item[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}
