import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../system/data.js';
import { memoizeWeakly } from '../../system/once.js';
import type { FieldSet } from '../objects/object.js';

// A field set is a tree of steps: `f:name` for a field, `k:{…}` for a list item by its keys, `v:…` for one by its
// value, and `.` for the node itself. A node without children stands for its whole value.

const childrenOf = (set: FieldSet) => Object.entries(set).filter(([step]) => step !== '.');
export const isLeaf = (set: FieldSet) => Object.keys(set).every((step) => step === '.');

export function setAt(...fields: string[]): FieldSet {
  return fields.reduceRight<FieldSet>((child, field) => ({ [`f:${field}`]: child }), {});
}

export function union(...sets: FieldSet[]): FieldSet {
  const result: FieldSet = {};
  for (const [step, child] of sets.flatMap(Object.entries<FieldSet>)) {
    const earlier = result[step];
    result[step] = earlier ? union(earlier, child) : child;
  }
  return result;
}

/** The fields of `set` that `other` lacks. A node that `other` lacks altogether stays whole, with its `.`. */
export function subtract(set: FieldSet, other: FieldSet): FieldSet {
  const result: FieldSet = {};
  for (const [step, child] of childrenOf(set)) {
    const theirs = other[step];
    const rest = theirs ? subtract(child, theirs) : child;
    if (!theirs || !isLeaf(rest)) result[step] = rest;
  }
  return result;
}

/** `set` without the leaves of `other` and all that lies under them. */
export function cut(set: FieldSet, other: FieldSet): FieldSet {
  const result: FieldSet = {};
  for (const [step, child] of Object.entries(set)) {
    const theirs = step === '.' ? undefined : other[step];
    if (theirs && isLeaf(theirs)) continue;
    const rest = theirs ? cut(child, theirs) : child;
    if (!isLeaf(rest) || isLeaf(child) || rest['.']) result[step] = rest;
  }
  return result;
}

function keysOf(step: string): Record<string, unknown> {
  return step.startsWith('k:') ? JSON.parse(step.slice(2)) : {};
}

const finderFor = memoizeWeakly(finderOf);

/** The step of `set` that stands for a list item. */
export function stepFor(item: unknown, set: FieldSet): string | undefined {
  return finderFor(set)(item);
}

function finderOf(set: FieldSet) {
  const steps = Object.keys(set).filter((step) => /^[kv]:/.test(step));
  const names = [...new Set(steps.flatMap((step) => Object.keys(keysOf(step))))];
  // A manifest may leave out a port's protocol, the one key of a built-in list that has a default.
  const identify = (item: unknown) =>
    JSON.stringify(isRecord(item) ? names.map((name) => item[name] ?? (name === 'protocol' ? 'TCP' : null)) : item);
  const index = new Map(steps.map((step) => [identify(JSON.parse(step.slice(2))), step]));
  return (item: unknown) => index.get(identify(item));
}

/** The fields or items of `value`, each with its step. An item that `set` does not know has the step ''. */
function partsOf(value: unknown, set: FieldSet): [string, unknown][] {
  if (Array.isArray(value)) return value.map((item) => [stepFor(item, set) ?? '', item]);
  return isRecord(value) ? Object.entries(value).map(([key, part]) => [`f:${key}`, part]) : [];
}

/** The part of `set` that `value` has. */
export function presentIn(value: unknown, set: FieldSet): FieldSet {
  const result: FieldSet = {};
  for (const [step, part] of partsOf(value, set)) {
    const child = set[step];
    if (!child) continue;
    const rest = presentIn(part, child);
    if (!isLeaf(rest)) result[step] = child['.'] ? { '.': {}, ...rest } : rest;
    else if (isLeaf(child) || child['.']) result[step] = {};
  }
  return result;
}

/** The leaves of `set` whose value in `value` passes `test`. */
export function leavesWhere(value: unknown, set: FieldSet, test: (value: unknown, step: string) => boolean): FieldSet {
  const result: FieldSet = {};
  for (const [step, part] of partsOf(value, set)) {
    const rest = set[step] && leavesWhere(part, set[step], test);
    if (rest && (!isLeaf(rest) || test(part, step))) result[step] = rest;
  }
  return result;
}

/** The part of `set` in which two values differ. */
export function differingIn(before: unknown, after: unknown, set: FieldSet): FieldSet {
  const [old, next] = [new Map(partsOf(before, set)), new Map(partsOf(after, set))];
  const differing = childrenOf(set).filter(([step]) => !isDeepStrictEqual(old.get(step), next.get(step)));
  return Object.fromEntries(
    differing.flatMap(([step, child]) => {
      const rest = differingIn(old.get(step), next.get(step), child);
      return isLeaf(child) || !isLeaf(rest) ? [[step, rest]] : [];
    }),
  );
}

// Each key of these is someone's own, so the map never goes as a whole.
const OPEN_MAPS = new Set(['f:labels', 'f:annotations', 'f:data', 'f:binaryData']);

/** The topmost nodes of `set` that `value` lacks, as leaves. */
export function absentFrom(value: unknown, set: FieldSet): FieldSet {
  const parts = new Map(partsOf(value, set));
  const result: FieldSet = {};
  for (const [step, child] of childrenOf(set)) {
    const part = parts.get(step) ?? undefined;
    const whole = part === undefined && !OPEN_MAPS.has(step);
    const rest = whole ? {} : absentFrom(part, child);
    if (whole || !isLeaf(rest)) result[step] = rest;
  }
  return result;
}

/** The part of `value` that `set` names. */
export function extract(value: unknown, set: FieldSet): unknown {
  if (isLeaf(set)) return value;
  return mapParts(value, set, (part, child, step) => (child ? [withKeys(extract(part, child), step)] : []));
}

/** `value` without what `set` names, as far as `spared` does not name it too. A map or list that this empties goes as well. */
export function omit(value: unknown, set: FieldSet, spared: FieldSet = {}): unknown {
  return mapParts(value, set, (part, child, step) => {
    if (!child || part === null) return [part];
    const theirs = spared[step];
    const isItem = step.startsWith('k:');
    if (isLeaf(child) || (child['.'] && isItem)) {
      const stays = theirs && (!isItem || theirs['.'] || isLeaf(theirs));
      return stays ? [withKeys(extract(part, theirs), step)] : [];
    }
    const kept = withKeys(omit(part, child, theirs), step);
    return isBare(kept) && !isBare(part) ? [] : [kept];
  });
}

const isBare = (value: unknown) => typeof value === 'object' && value !== null && Object.keys(value).length === 0;
const withKeys = (part: unknown, step: string) => (isRecord(part) ? { ...keysOf(step), ...part } : part);

function mapParts(
  value: unknown,
  set: FieldSet,
  keep: (part: unknown, child: FieldSet | undefined, step: string) => unknown[],
): unknown {
  const kept = partsOf(value, set).flatMap(([step, part]) =>
    keep(part, set[step], step).map((result) => [step.slice(2), result] as const),
  );
  if (Array.isArray(value)) return kept.map(([, item]) => item);
  return isRecord(value) ? Object.fromEntries(kept) : value;
}

/** For people: `spec.template.spec.containers[api].image`. */
export function pathsOf(set: FieldSet, prefix = ''): string[] {
  return childrenOf(set).flatMap(([step, child]) => {
    const item = step.startsWith('k:') ? Object.values(keysOf(step)).join('/') : step.slice(2);
    const path = step.startsWith('f:') ? `${prefix}${prefix && '.'}${item}` : `${prefix}[${item}]`;
    return isLeaf(child) || (child['.'] && step.startsWith('k:')) ? [path] : pathsOf(child, path);
  });
}
