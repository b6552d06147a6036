import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../system/data.js';
import type { FieldSet, KubeObject } from '../objects/object.js';
import { parseQuantity } from '../objects/quantity.js';
import { isEmpty } from './drift.js';
import { isLeaf, omit, stepFor } from './field-sets.js';
import { entriesOf, fieldsIn } from './ownership.js';

/** What the server fills in inside the values of built-in kinds that an apply replaces whole. */
const DEFAULTS: Record<string, unknown[]> = {
  apiGroup: ['rbac.authorization.k8s.io'],
  apiVersion: ['v1'],
  creationTimestamp: [null],
  divisor: ['0'],
  kind: ['PersistentVolumeClaim'],
  protocol: ['TCP'],
  scope: ['*'],
  status: [{ phase: 'Pending' }],
  volumeMode: ['Filesystem'],
};
const HOLDS_QUANTITIES = /^(limits|requests|hard|capacity|max|min|default|defaultRequest|emptyDir|target)$/;
const STRUCT_WHEN_EMPTY = /^(emptyDir|.*[sS]elector)$/;

/** `fields`: all that anyone owns here, which tells what is merged and what is replaced whole. */
type Place = { fields?: FieldSet; atomic?: boolean; key: string; parent?: string };

/**
 * What a server-side apply makes of `live`, as far as that can be told without the server: new defaults and the work
 * of admission are missing. `leaving` goes, unless it is `spared`.
 */
export function applyLocally(live: KubeObject, wanted: KubeObject, leaving: FieldSet, spared: FieldSet): KubeObject {
  const fields = { 'f:metadata': {}, ...fieldsIn(entriesOf(live)) };
  return merge(omit(live, leaving, spared), wanted, { fields, key: '' }) as KubeObject;
}

function merge(live: unknown, wanted: unknown, place: Place): unknown {
  const { fields, key, parent = '' } = place;
  if (wanted === null) return live;
  // The server leaves out empty values, except those that a manifest could mean something by.
  if (live === undefined && isEmpty(wanted)) {
    const means = typeof wanted === 'object' ? STRUCT_WHEN_EMPTY.test(key) : !fields;
    if (!means && parent !== 'data' && parent !== 'labels' && parent !== 'annotations') return undefined;
  }
  if (Array.isArray(wanted)) return Array.isArray(live) ? mergeList(live, wanted, place) : wanted;
  if (isRecord(wanted)) return mergeMap(isRecord(live) ? live : {}, wanted, place);
  const isSameAmount = HOLDS_QUANTITIES.test(parent) && (parseQuantity(wanted) ?? Number.NaN) === parseQuantity(live);
  return isSameAmount ? live : wanted;
}

function mergeMap(live: Record<string, unknown>, wanted: Record<string, unknown>, place: Place) {
  const { fields, key } = place;
  // An empty map is a leaf too, as in `strategy: {}`, and the server fills that in.
  const atomic = place.atomic || (fields && isLeaf(fields) && /([sS]elector|Ref)$/.test(key));
  const isDefault = (field: string, value: unknown) => DEFAULTS[field]?.some((one) => isDeepStrictEqual(one, value));
  const result = new Map(Object.entries(live).filter(([field, value]) => !atomic || isDefault(field, value)));
  for (const [field, value] of Object.entries(wanted)) {
    const below = { fields: atomic ? fields : fields?.[`f:${field}`], atomic, key: field, parent: key };
    const merged = merge(Object.hasOwn(live, field) ? live[field] : undefined, value, below);
    if (merged !== undefined) result.set(field, merged);
  }
  return Object.fromEntries(result);
}

function mergeList(live: unknown[], wanted: unknown[], place: Place): unknown[] {
  const { fields = {}, key } = place;
  if (place.atomic || isLeaf(fields)) {
    if (wanted.length === 0 && !place.fields) return live;
    return wanted.map(
      (item, index) => merge(live[index], item, { fields, atomic: true, key: '', parent: key }) ?? item,
    );
  }
  const steps = wanted.map((item) => stepFor(item, fields));
  const positions = new Map(steps.map((step, index) => [step, index]));
  const existing = new Map(live.map((item) => [stepFor(item, fields), item]));
  const merged = wanted.map((item, index) => {
    const step = steps[index];
    return step ? (merge(existing.get(step), item, { fields: fields[step], key: '', parent: key }) ?? item) : item;
  });
  // The manifest's items come in its order, and the others' keep their places between them.
  const shared = steps.flatMap((step, index) => (step && existing.has(step) ? index : []));
  const result: unknown[] = [];
  let [next, turn] = [0, 0];
  for (const item of live) {
    const step = stepFor(item, fields);
    const position = step ? positions.get(step) : undefined;
    if (position === undefined) result.push(item);
    else if (position === shared[turn]) for (turn++; next <= position; next++) result.push(merged[next]);
  }
  return [...result, ...merged.slice(next)];
}
