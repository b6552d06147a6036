import { type FieldSet, isRecord } from '../objects/object.js';

// A field set is a tree of steps: `f:name` for a field, `k:{…}` for a list item by its keys, `v:…` for one by its
// value, and `.` for the node itself. A node without children stands for its whole value.

export const childrenOf = (set: FieldSet) => Object.entries(set).filter(([step]) => step !== '.');

export function union(...sets: FieldSet[]): FieldSet {
  const result: FieldSet = {};
  for (const [step, child] of sets.flatMap(Object.entries<FieldSet>)) result[step] = union(result[step] ?? {}, child);
  return result;
}

/** The fields of `set` that `other` lacks. A node that `other` lacks altogether stays whole, with its `.`. */
export function subtract(set: FieldSet, other: FieldSet): FieldSet {
  const result: FieldSet = {};
  for (const [step, child] of childrenOf(set)) {
    const theirs = other[step];
    const rest = theirs ? subtract(child, theirs) : child;
    if (!theirs || childrenOf(rest).length > 0) result[step] = rest;
  }
  return result;
}

/** The step of `set` that stands for a list item. */
export function stepFor(item: unknown, set: FieldSet): string | undefined {
  return Object.keys(set).find((step) => {
    if (step.startsWith('v:')) return JSON.parse(step.slice(2)) === item;
    return (
      isRecord(item) &&
      step.startsWith('k:') &&
      Object.entries(keysOf(step)).every(([key, value]) => item[key] === value)
    );
  });
}

export function keysOf(step: string): Record<string, unknown> {
  return step.startsWith('k:') ? JSON.parse(step.slice(2)) : {};
}

/** The part of `value` that `set` names. */
export function extract(value: unknown, set: FieldSet): unknown {
  if (childrenOf(set).length === 0) return value;
  return mapParts(value, set, (part, child, step) => {
    if (!child) return [];
    const kept = extract(part, child);
    return [isRecord(kept) ? { ...keysOf(step), ...kept } : kept];
  });
}

/** `value` without what `set` names. */
export function omit(value: unknown, set: FieldSet): unknown {
  return mapParts(value, set, (part, child, step) => {
    if (!child) return [part];
    if (childrenOf(child).length === 0 || (child['.'] && step.startsWith('k:'))) return [];
    const kept = omit(part, child);
    return [isRecord(kept) ? { ...keysOf(step), ...kept } : kept];
  });
}

function mapParts(
  value: unknown,
  set: FieldSet,
  keep: (part: unknown, child: FieldSet | undefined, step: string) => unknown[],
): unknown {
  if (Array.isArray(value)) {
    return value.flatMap((item) => {
      const step = stepFor(item, set) ?? '';
      return keep(item, set[step], step);
    });
  }
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, part]) => keep(part, set[`f:${key}`], 'f:').map((kept) => [key, kept])),
  );
}

/** For people: `spec.template.spec.containers[api].image`. */
export function pathsOf(set: FieldSet, prefix = ''): string[] {
  return childrenOf(set).flatMap(([step, child]) => {
    const item = step.startsWith('k:') ? Object.values(keysOf(step)).join('/') : step.slice(2);
    const path = step.startsWith('f:') ? `${prefix}${prefix && '.'}${item}` : `${prefix}[${item}]`;
    return childrenOf(child).length === 0 || (child['.'] && step.startsWith('k:')) ? [path] : pathsOf(child, path);
  });
}
