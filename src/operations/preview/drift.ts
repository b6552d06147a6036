import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../system/data.js';

/** One value in the cluster (`before`, `after`) and in Git (`base`, `head`). */
type Sides = { before: unknown; after: unknown; base: unknown; head: unknown };

/**
 * The value as it would be had the base branch been deployed first. From `before` to this is drift; from this to
 * `after` is the branch's own doing. What cannot be told apart counts as the branch's.
 */
export function withDriftUndone(sides: Sides): unknown {
  const { before, after, base, head } = sides;
  if (isDeepStrictEqual(before, after)) return after;
  if (head !== undefined && isDeepStrictEqual(base, head)) return after;
  if (isRecord(before) && isRecord(after)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
    const entries = [...keys].map((key) => [key, descend(sides, (side) => (isRecord(side) ? side[key] : undefined))]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }
  if (isNamedList(before) && isNamedList(after)) {
    const names = new Set([...before, ...after].map(({ name }) => name));
    const named = (name: string) => (side: unknown) =>
      isNamedList(side) ? side.find((item) => item.name === name) : undefined;
    return [...names].flatMap((name) => descend(sides, named(name)) ?? []);
  }
  return before;
}

function descend({ before, after, base, head }: Sides, pick: (side: unknown) => unknown): unknown {
  return withDriftUndone({ before: pick(before), after: pick(after), base: pick(base), head: pick(head) });
}

/** As containers, variables and volumes are. */
function isNamedList(value: unknown): value is { name: string }[] {
  if (!Array.isArray(value) || !value.every((item) => isRecord(item) && typeof item.name === 'string')) return false;
  return new Set(value.map(({ name }) => name)).size === value.length;
}
