import { someOf } from '../../system/quantities.js';
import { FIELD_MANAGER } from '../cluster.js';
import { type FieldSet, type KubeObject, type ManagedFields, refOf } from '../objects/object.js';
import { differingIn, extract, isLeaf, omit, pathsOf, presentIn, subtract, union } from './field-sets.js';

export const isOurs = ({ manager, operation }: ManagedFields) => manager === FIELD_MANAGER && operation === 'Apply';
export const entriesOf = (object: KubeObject) =>
  (object.metadata.managedFields ?? []).filter(({ subresource }) => subresource !== 'status');
export const fieldsIn = (entries: readonly ManagedFields[]) => union(...entries.map(({ fieldsV1 }) => fieldsV1 ?? {}));

export function ownFields(object: KubeObject): FieldSet {
  return object.metadata.managedFields?.find(isOurs)?.fieldsV1 ?? {};
}

/** What to apply to put `live` back: its values of the fields that ship's apply touches, and none that stay with others. */
export function restoreOf(live: KubeObject, touched: FieldSet, others: FieldSet): KubeObject {
  return identified(live, isLeaf(touched) ? {} : omit(extract(live, touched), subtract(others, touched)));
}

/** `restore` without the fields that someone else has set since ship's apply, and the paths of those. */
export function sparingOthers(restore: KubeObject, live: KubeObject): { object: KubeObject; spared: string[] } {
  const theirs = subtract(fieldsIn(entriesOf(live).filter((entry) => !isOurs(entry))), ownFields(live));
  const contested = differingIn(restore, live, presentIn(restore, theirs));
  return { object: identified(live, omit(restore, theirs)), spared: pathsOf(contested) };
}

function identified(live: KubeObject, part: unknown): KubeObject {
  const { apiVersion, kind, name, namespace } = refOf(live);
  const { status: _status, metadata, ...rest } = part as Partial<KubeObject>;
  return { ...rest, apiVersion, kind, metadata: { ...metadata, name, namespace } };
}

/** A line for each of `managers` that a forced apply takes fields from, and changes them. */
export function fieldsTaken(managers: readonly ManagedFields[], live: KubeObject, tried: KubeObject): string[] {
  return managers.flatMap(({ manager, fieldsV1 = {} }) => {
    const kept = fieldsIn(entriesOf(tried).filter((entry) => entry.manager === manager));
    const paths = pathsOf(differingIn(live, tried, subtract(fieldsV1, kept)));
    return paths.length > 0 ? [`takes ${someOf(paths)} from ${manager}`] : [];
  });
}

/** Autoscalers write through the scale subresource, as does only `kubectl scale` besides. */
export function wasScaledByAutoscaler(live: KubeObject | undefined): boolean {
  const entries = live?.metadata.managedFields ?? [];
  return entries.some(({ manager = '', subresource }) => subresource === 'scale' && !manager.startsWith('kubectl'));
}
