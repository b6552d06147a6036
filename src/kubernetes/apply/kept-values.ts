import { isRecord, valueAt } from '../../system/data.js';
import { type FieldSet, type KubeObject, typeOf } from '../objects/object.js';
import { isEmpty, isWithin } from './drift.js';
import { leavesWhere, omit } from './field-sets.js';
import { entriesOf, fieldsIn } from './ownership.js';

/** The fields of `wanted` that only hold the place of a value which a controller has since put into `live`. */
export function injectedFields(wanted: KubeObject, live: KubeObject): FieldSet {
  const controllers = entriesOf(live).filter(({ manager = '' }) => !/^(ship|helm|kubectl(-.*)?)$/.test(manager));
  const asks = Object.keys(wanted.metadata.annotations ?? {}).some((key) => /inject-(ca|apiserver-ca)/.test(key));
  const isPlaceholder = (value: unknown, step: string) =>
    value === '' || (step === 'f:caBundle' && (asks || !Buffer.from(String(value), 'base64').includes('BEGIN')));
  return leavesWhere(wanted, fieldsIn(controllers), isPlaceholder);
}

export const withoutInjected = (wanted: KubeObject, live: KubeObject | undefined) =>
  live ? (omit(wanted, injectedFields(wanted, live)) as KubeObject) : wanted;

/** The server takes a Service without `clusterIP: None`, and leaves it headless. */
export function staysHeadless(wanted: KubeObject, live: KubeObject): boolean {
  const address = (service: KubeObject) =>
    valueAt(service, ['spec', 'clusterIP']) || valueAt(service, ['spec', 'clusterIPs', 0]);
  return (
    typeOf(live) === 'Service' &&
    address(live) === 'None' &&
    !address(wanted) &&
    valueAt(wanted, ['spec', 'type']) !== 'ExternalName'
  );
}

/** The paths at which the server's dry run, `after`, has the value of `live` and not the one that is `wanted`. */
export function ignoredPaths(wanted: unknown, live: unknown, after: unknown, path = ''): string[] {
  const isList =
    Array.isArray(wanted) && [live, after].every((list) => Array.isArray(list) && list.length === wanted.length);
  if (isList || isRecord(wanted))
    return Object.entries(wanted).flatMap(([key, value]) =>
      ignoredPaths(
        value,
        Object(live)[key],
        Object(after)[key],
        isList ? `${path}[${key}]` : `${path}${path && '.'}${key}`,
      ),
    );
  const isScalar = typeof wanted !== 'object' && !isEmpty(wanted);
  return isScalar && after !== undefined && after === live && !isWithin(wanted, after) ? [path] : [];
}
