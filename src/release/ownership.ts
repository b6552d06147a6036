import { type Cluster, FIELD_MANAGER, hasStatus } from '../cluster/cluster.js';
import { type FieldSet, type KubeObject, type ManagedFields, refOf } from '../objects/object.js';
import type { Call } from '../process/call.js';
import { someOf } from '../text/quantities.js';
import { childrenOf, extract, omit, pathsOf, subtract, union } from './field-sets.js';
import { isShared } from './marks.js';

const KUBECTL_MANAGERS = ['kubectl-client-side-apply', 'before-first-apply', 'kubectl'];
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const isOurs = ({ manager, operation }: ManagedFields) => manager === FIELD_MANAGER && operation === 'Apply';
const entriesOf = (object: KubeObject) =>
  (object.metadata.managedFields ?? []).filter(({ subresource }) => subresource !== 'status');
const fieldsIn = (entries: ManagedFields[]) => union(...entries.map(({ fieldsV1 }) => fieldsV1 ?? {}));

export function ownFields(object: KubeObject): FieldSet {
  return entriesOf(object).find(isOurs)?.fieldsV1 ?? {};
}

/**
 * What kubectl applied before ship took over. Unless those fields become ship's, one that leaves the manifest stays for ever.
 * A shared object keeps them: they may be an administrator's, such as a namespace's Pod Security labels.
 */
function inherited(live: KubeObject): ManagedFields[] {
  const entries = entriesOf(live);
  if (isShared(live) || entries.some(isOurs)) return [];
  return entries.filter(({ manager = '', subresource }) => KUBECTL_MANAGERS.includes(manager) && !subresource);
}

export const needsInheriting = (live: KubeObject) => inherited(live).length > 0;

export async function inheritFields(cluster: Cluster, object: KubeObject, call: Call): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const live = await cluster.get(refOf(object), call);
    const entries = live ? inherited(live) : [];
    if (!live || entries.length === 0) return;
    const ours = {
      manager: FIELD_MANAGER,
      operation: 'Apply',
      apiVersion: entries[0]?.apiVersion,
      fieldsType: 'FieldsV1',
      fieldsV1: fieldsIn(entries),
    };
    const managedFields = [ours, ...(live.metadata.managedFields ?? []).filter((entry) => !entries.includes(entry))];
    try {
      await cluster.patch(
        refOf(live),
        { metadata: { managedFields, resourceVersion: live.metadata.resourceVersion } },
        call,
      );
      return;
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === 10) throw error;
    }
  }
}

/** The server's dry run, less the fields that the last `kubectl apply` wrote and this manifest lacks. */
export function withoutLeftovers(live: KubeObject, tried: KubeObject): KubeObject {
  const entries = inherited(live);
  if (entries.length === 0) return tried;
  const others = fieldsIn(entriesOf(live).filter((entry) => !entries.includes(entry)));
  const dropped = subtract(fieldsIn(entries), union(ownFields(tried), others));
  // A client-side apply also owns the server's defaults, which come back; what it wrote itself is in its annotation.
  const written = lastApplied(live);
  return omit(tried, written ? presentIn(written, dropped) : dropped) as KubeObject;
}

function lastApplied(live: KubeObject): unknown {
  try {
    return JSON.parse(live.metadata.annotations?.[LAST_APPLIED] ?? '');
  } catch {
    return undefined;
  }
}

function presentIn(value: unknown, set: FieldSet): FieldSet {
  const result: FieldSet = {};
  for (const [step, child] of childrenOf(set)) {
    const [part] = Object.values(extract(value, { [step]: {} }) ?? {});
    if (part === undefined) continue;
    const whole = childrenOf(child).length === 0 || child['.'];
    const rest = whole ? {} : presentIn(part, child);
    if (whole || childrenOf(rest).length > 0) result[step] = rest;
  }
  return result;
}

/** What to apply to put `live` back: the fields that ship owned, and the live values of those that it is about to take. */
export function restoreOf(live: KubeObject, tried: KubeObject | undefined): KubeObject {
  const all = fieldsIn(entriesOf(live));
  const touched = union(ownFields(live), fieldsIn(inherited(live)), tried ? ownFields(tried) : all);
  const part = childrenOf(touched).length > 0 ? extract(live, touched) : {};
  return identified(live, omit(part, subtract(all, touched)));
}

/** `restore` without the fields that someone else has set since ship's apply, and the paths of those. */
export function sparingOthers(restore: KubeObject, live: KubeObject): { object: KubeObject; spared: string[] } {
  const theirs = subtract(fieldsIn(entriesOf(live).filter((entry) => !isOurs(entry))), ownFields(live));
  const differs = (set: FieldSet) => JSON.stringify(extract(restore, set)) !== JSON.stringify(extract(live, set));
  const contested = presentIn(restore, theirs);
  const spared = childrenOf(contested).length > 0 && differs(contested) ? pathsOf(contested) : [];
  return { object: identified(live, omit(restore, theirs)), spared };
}

function identified(live: KubeObject, part: unknown): KubeObject {
  const { apiVersion, kind, name, namespace } = refOf(live);
  const { status: _status, metadata, ...rest } = part as Partial<KubeObject>;
  return { ...rest, apiVersion, kind, metadata: { ...metadata, name, namespace } };
}

/** A line for each manager that a forced apply takes fields from. */
export function fieldsTaken(live: KubeObject, tried: KubeObject): string[] {
  const handedOver = inherited(live);
  return entriesOf(live).flatMap((entry) => {
    if (isOurs(entry) || handedOver.includes(entry)) return [];
    const lost = subtract(
      entry.fieldsV1 ?? {},
      fieldsIn(entriesOf(tried).filter(({ manager }) => manager === entry.manager)),
    );
    const paths = pathsOf(lost);
    return paths.length > 0 ? [`takes ${someOf(paths)} from ${entry.manager}`] : [];
  });
}
