import { isDeepStrictEqual } from 'node:util';
import { absentFrom, cut, isLeaf, presentIn, union } from '../../kubernetes/apply/field-sets.js';
import { companions } from '../../kubernetes/apply/managed-fields-migration.js';
import { entriesOf, fieldsIn } from '../../kubernetes/apply/ownership.js';
import type { FieldSet, KubeObject, ManagedFields } from '../../kubernetes/objects/object.js';

/** Helm's name as a field manager. */
export const HELM = 'helm';

/** Defaults that must go along with the field that they came with, as `rollingUpdate` with its strategy. */
export function staleDefaults(live: KubeObject, wanted: KubeObject, stored: KubeObject | undefined): FieldSet {
  return companions(live, wanted, absentFrom(wanted, presentIn(stored, fieldsIn(entriesOf(live)))));
}

/**
 * The owners with which Helm's server-side apply removes `stale` and leaves `left` as it is, though its object has
 * neither. Undefined where they are so already.
 */
export function managedFieldsFor(live: KubeObject, left: FieldSet, stale: FieldSet): ManagedFields[] | undefined {
  const before = live.metadata.managedFields ?? [];
  const isApplier = ({ manager, operation }: ManagedFields) => manager === HELM && operation === 'Apply';
  const applier = { manager: HELM, operation: 'Apply', apiVersion: live.apiVersion, fieldsType: 'FieldsV1' };
  const after = (before.some(isApplier) ? before : [...before, applier]).flatMap((entry: ManagedFields) => {
    const kept = cut(entry.fieldsV1 ?? {}, entry.manager === HELM ? union(left, stale) : stale);
    const fieldsV1 = isApplier(entry) ? union(kept, stale) : kept;
    return isLeaf(fieldsV1) ? [] : [{ ...entry, fieldsV1 }];
  });
  return (isLeaf(left) && isLeaf(stale)) || isDeepStrictEqual(after, before) ? undefined : after;
}
