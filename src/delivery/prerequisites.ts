import { type ApiError, hasStatus } from '../kubernetes/cluster.js';
import { type KubeObject, typeOf } from '../kubernetes/objects/object.js';
import { CRD, typeDefinedBy } from '../kubernetes/objects/ownership-labels.js';
import { sameContent } from '../kubernetes/objects/server-set.js';
import type { Change } from './change.js';

// Admission gives no code for these: only the message tells.
const MISSING = /"([^"]+)" not found|with name (\S+) was found/;
const NO_DEFAULT_ACCOUNT = /serviceaccount "default" not found/;
const QUOTA_UNCOUNTED = /status unknown for quota/;
const QUOTA = /(?:exceeded|failed) quota: ([a-z0-9.-]+)/;

/** A dry run stores nothing, so the server refuses what rests on another object of the same release. Gives that reason. */
export function dryRunExcuses(
  changes: readonly Change[],
  home: string,
): (refusal: ApiError, object: KubeObject) => string | undefined {
  const written = changes.filter(({ object }) => object);
  const created = new Set(written.flatMap(({ action, name }) => (action === 'create' ? name : [])));
  const altered = (type: string) =>
    written.filter((change) => typeOf(change) === type && !sameContent(change.before, change.after));
  const namespaces = new Set(altered('Namespace').map(({ name }) => name));
  const redefined = new Set(altered(CRD).map(({ object }) => typeDefinedBy(object)));
  const quotas = new Set(altered('ResourceQuota').map(({ namespace, name }) => `${namespace}/${name}`));

  return ({ status, message, failure }, object) => {
    // The release's own namespace is made along with its lock.
    const { namespace = '' } = object.metadata;
    if (failure.reason === 'NamespaceMissing' && (namespace === home || namespaces.has(namespace)))
      return 'its namespace does not exist yet';
    if (redefined.has(typeOf(object))) return 'its CRD changes in this release';
    if (status !== 403 && status !== 404) return undefined;
    if (NO_DEFAULT_ACCOUNT.test(message)) return 'its namespace has no default account yet';
    if (quotas.has(`${namespace}/${QUOTA.exec(message)?.[1]}`)) return 'its quota changes in this release';
    const [, quoted, name = quoted] = MISSING.exec(message) ?? [];
    return name && created.has(name) ? `it needs ${name}, which comes in this release` : undefined;
  };
}

/**
 * How long to keep trying a refused write. The server learns of a new kind, schema, account or quota a moment after
 * it has stored it.
 */
export function retryRefusalMs(error: unknown, { unchecked }: Pick<Change, 'unchecked'>): number {
  if (hasStatus(error, 403) && (QUOTA_UNCOUNTED.test(error.message) || NO_DEFAULT_ACCOUNT.test(error.message)))
    return 15_000;
  if (!unchecked) return 0;
  return hasStatus(error, 404) ? 15_000 : hasStatus(error, 400, 403, 422, 500) ? 2000 : 0;
}
