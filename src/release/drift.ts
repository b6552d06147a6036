import { type FieldSet, isRecord, type KubeObject } from '../objects/object.js';
import { parseQuantity } from '../objects/quantity.js';
import { childrenOf, keysOf, stepFor } from './field-sets.js';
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
  return childrenOf(owned).length > 0 && holds({ ...body, metadata: marks }, live, owned);
}

const isEmpty = (value: unknown) => !value || (typeof value === 'object' && Object.keys(value).length === 0);

function holds(wanted: unknown, live: unknown, owned: FieldSet | undefined): boolean {
  // The server leaves out empty values, but an explicit zero or false is not the same as a default.
  if (isEmpty(wanted) && (live === undefined || live === null))
    return owned !== undefined || typeof wanted === 'object';
  if (wanted === null) return true;
  if (!owned) return isEmpty(wanted) && typeof wanted === 'object' && isEmpty(live);
  const whole = childrenOf(owned).length === 0;

  if (Array.isArray(wanted)) {
    if (!Array.isArray(live)) return false;
    if (whole) return wanted.length === live.length && wanted.every((item, index) => holds(item, live[index], owned));
    return wanted.every((item) =>
      live.some((candidate) => {
        const step = stepFor(candidate, owned);
        return step !== undefined && sharesKeys(item, step) && holds(item, candidate, owned[step]);
      }),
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

// A key that the manifest leaves out, such as a port's protocol, has its default.
function sharesKeys(item: unknown, step: string): boolean {
  return Object.entries(keysOf(step)).every(([key, value]) => isRecord(item) && (item[key] ?? value) === value);
}

/** Whether `live` has every value of `wanted`, whatever defaults it has besides. */
export function isWithin(wanted: unknown, live: unknown): boolean {
  return holds(wanted, live, {});
}
