import { isRecord } from '../../system/data.js';
import type { FieldSet, KubeObject } from '../objects/object.js';
import { parseQuantity } from '../objects/quantity.js';
import { isLeaf, stepFor } from './field-sets.js';
import { ownFields } from './ownership.js';

/**
 * True only where applying `wanted` would certainly change nothing, which saves asking the server.
 * The hash annotation is among the fields compared, so a field that left the manifest shows. Whoever changes or removes
 * a field takes it from ship, so drift shows even inside a value that the server filled with defaults.
 */
export function standsAsApplied(wanted: KubeObject, live: KubeObject): boolean {
  const { apiVersion: _version, kind: _kind, metadata, ...body } = wanted;
  const { name: _name, namespace: _namespace, ...marks } = metadata;
  const owned = ownFields(live);
  return !isLeaf(owned) && holds({ ...body, metadata: marks }, live, owned);
}

export const isEmpty = (value: unknown) => !value || (typeof value === 'object' && Object.keys(value).length === 0);

function holds(wanted: unknown, live: unknown, owned: FieldSet | undefined): boolean {
  // No one owns a keyed list that has no items.
  if (!owned) return (wanted === null || Array.isArray(wanted)) && isEmpty(wanted) && isEmpty(live);
  // The server leaves out empty values, and fills in a null.
  if (wanted === null || (isEmpty(wanted) && (live === undefined || live === null))) return true;
  const whole = isLeaf(owned);

  if (Array.isArray(wanted)) {
    if (!Array.isArray(live)) return false;
    // Others' items do not count, but the order of ours does: init containers run in it.
    const ours = whole ? live : live.filter((item) => stepFor(item, owned));
    return (
      wanted.length === ours.length &&
      wanted.every((item, index) => holds(item, ours[index], whole ? owned : owned[stepFor(ours[index], owned) ?? '']))
    );
  }
  if (isRecord(wanted)) {
    return (
      isRecord(live) &&
      Object.entries(wanted).every(([key, value]) => holds(value, live[key], whole ? owned : owned[`f:${key}`]))
    );
  }
  return wanted === live || (parseQuantity(wanted) ?? Number.NaN) === parseQuantity(live);
}

/** Whether `live` has every value of `wanted`, whatever defaults it has besides. */
export function isWithin(wanted: unknown, live: unknown): boolean {
  return holds(wanted, live, {});
}
