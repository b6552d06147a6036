import { isDeepStrictEqual } from 'node:util';
import { parseJson, valueAt } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
import { type Cluster, FIELD_MANAGER, retryOnConflict } from '../cluster.js';
import { type FieldSet, type KubeObject, type ManagedFields, refOf } from '../objects/object.js';
import { hashOf, isShared } from '../objects/ownership-labels.js';
import { podTemplatePath } from '../objects/pods.js';
import { LAST_APPLIED } from '../objects/server-set.js';
import { absentFrom, cut, isLeaf, presentIn, setAt, union } from './field-sets.js';
import { entriesOf, fieldsIn, isOurs, ownFields } from './ownership.js';

const TOOLS = ['helm', 'helm-controller', 'kustomize-controller', 'argocd-controller'];
const APPLIERS = [...TOOLS, 'kubectl', 'kubectl-client-side-apply', 'kubectl-last-applied'];
const NEVER_INHERITED = union(setAt('status'), setAt('metadata', 'finalizers'));

const isByHand = ({ manager = '', subresource }: ManagedFields) =>
  !subresource && /^(kubectl(-.*)?|before-first-apply)$/.test(manager);

/**
 * Who must own what, so that an apply leaves nothing behind. The server removes a field only if the applier owned it
 * and no one else does.
 */
export type FieldMigration = {
  /** Ship's fields just before the apply. */
  ours: ManagedFields & { fieldsV1: FieldSet };
  others: ManagedFields[];
  /** What the apply then removes. */
  leaving: FieldSet;
  /** Whether that differs from who owns what now. */
  due: boolean;
};

/** `autoscaled`: `replicas` gets no owner, since the first apply without it would otherwise reset it to 1. */
export function fieldMigrationOf(live: KubeObject, wanted: KubeObject, autoscaled: boolean): FieldMigration {
  const entries = entriesOf(live);
  const own = entries.find(isOurs);
  // The fields of a shared object may be an administrator's, such as a namespace's Pod Security labels.
  const yielding = isShared(live) ? [] : entries;
  const appliers = hashOf(live) ? [] : yielding.filter(isApplier);
  // Field paths differ between API versions.
  const apiVersion = (own ?? appliers[0])?.apiVersion ?? wanted.apiVersion;
  const formers = appliers.filter((entry) => entry.apiVersion === apiVersion);
  const inherited = hashOf(live) ? {} : writtenBy(formers, yielding.filter(isByHand), live);

  const written = cut(union(ownFields(live), inherited), autoscaled ? setAt('spec', 'replicas') : {});
  const dropped = absentFrom(wanted, written);
  const leaving = union(dropped, companions(live, wanted, dropped));
  const others = entries
    .filter((entry) => entry !== own && !formers.includes(entry))
    .map((entry) =>
      yielding.includes(entry) && isByHand(entry) ? { ...entry, fieldsV1: cut(entry.fieldsV1 ?? {}, leaving) } : entry,
    );
  const fieldsV1 = union(written, leaving);
  const due =
    !isDeepStrictEqual(fieldsV1, ownFields(live)) ||
    !isDeepStrictEqual(
      others,
      entries.filter((entry) => entry !== own),
    );
  const ours = { ...own, manager: FIELD_MANAGER, operation: 'Apply', apiVersion, fieldsType: 'FieldsV1', fieldsV1 };
  return { ours, others, leaving, due };
}

function isApplier({ manager = '', subresource }: ManagedFields): boolean {
  return !subresource && APPLIERS.includes(manager);
}

/** A client-side apply also owns the server's defaults. What it wrote itself is in its annotation. */
function writtenBy(formers: ManagedFields[], byHand: ManagedFields[], live: KubeObject): FieldSet {
  const text = live.metadata.annotations?.[LAST_APPLIED];
  const whole = formers.filter(
    ({ manager = '', operation }) => operation === 'Apply' || (text === undefined && TOOLS.includes(manager)),
  );
  const applied = Object(parseJson(text ?? ''));
  // The server moves a Secret's `stringData` into `data`.
  const stored = { ...applied, data: { ...applied.data, ...applied.stringData } };
  const clientSide = presentIn(stored, fieldsIn([...formers, ...byHand]));
  const { 'f:stringData': strings, ...serverSide } = fieldsIn(whole);
  const annotation = text === undefined || isShared(live) ? {} : setAt('metadata', 'annotations', LAST_APPLIED);
  return cut(union(serverSide, strings ? { 'f:data': strings } : {}, clientSide, annotation), NEVER_INHERITED);
}

/** Defaults that no one owns, and that the server would keep after the field that they came with has changed. */
export function companions(live: KubeObject, wanted: KubeObject, dropped: FieldSet): FieldSet {
  const found: string[][] = [];
  for (const field of ['strategy', 'updateStrategy']) {
    if (['Recreate', 'OnDelete'].includes(String(valueAt(wanted, ['spec', field, 'type']))))
      found.push(['spec', field, 'rollingUpdate']);
  }
  // The deprecated twin, from which the server would fill the name in again.
  const pod = [...(podTemplatePath(live) ?? []).map(String), 'spec'];
  const steps = [...pod, 'serviceAccountName'].map((field) => `f:${field}`);
  if (valueAt(dropped, steps)) found.push([...pod, 'serviceAccount']);
  const stale = found.filter((path) => valueAt(live, path) !== undefined && valueAt(wanted, path) === undefined);
  return union(...stale.map((path) => setAt(...path)));
}

/** Rewrites the managed fields, which changes nothing else, so that applying `wanted` leaves nothing behind. */
export async function inheritFields(
  cluster: Cluster,
  wanted: KubeObject,
  { autoscaled = false, signal }: Call & { autoscaled?: boolean },
): Promise<void> {
  const call = { signal };
  await retryOnConflict(async () => {
    const live = await cluster.get(refOf(wanted), call);
    if (!live) return;
    const { ours, others, due } = fieldMigrationOf(live, wanted, autoscaled);
    if (!due) return;
    const { managedFields: before = [], resourceVersion } = live.metadata;
    const managedFields = [
      ours,
      ...others.filter(({ fieldsV1 = {} }) => !isLeaf(fieldsV1)),
      ...before.filter(({ subresource }) => subresource === 'status'),
    ];
    await cluster.patch(refOf(live), { metadata: { managedFields, resourceVersion } }, call);
  });
}

/**
 * The server converts an object to the API version of each of its managers, and fails where a default of the new
 * version is unknown to an old one. This has all of them name the version of `wanted`.
 */
export async function migrateApiVersion(cluster: Cluster, wanted: KubeObject, call: Call): Promise<void> {
  await retryOnConflict(async () => {
    const { managedFields: before, resourceVersion } = (await cluster.get(refOf(wanted), call))?.metadata ?? {};
    const managedFields = before?.map((entry) => ({ ...entry, apiVersion: wanted.apiVersion }));
    if (managedFields) await cluster.patch(refOf(wanted), { metadata: { managedFields, resourceVersion } }, call);
  });
}

/** The tool that applies the object server-side, until ship takes it over. */
export function formerManagerOf(live: KubeObject): string | undefined {
  const isServerSide = (entry: ManagedFields) =>
    isApplier(entry) && entry.operation === 'Apply' && entry.manager !== 'kubectl-last-applied';
  return hashOf(live) || isShared(live) ? undefined : entriesOf(live).find(isServerSide)?.manager;
}

/** Gives ship's fields back to `manager`, whose next apply would otherwise conflict with ship. */
export async function handBack(cluster: Cluster, live: KubeObject, manager: string, call: Call): Promise<void> {
  const { managedFields: all = [], resourceVersion } = live.metadata;
  const own = all.find(isOurs);
  if (!own) return;
  const joined = all.filter(
    (one) => one === own || (one.manager === manager && one.operation === 'Apply' && !one.subresource),
  );
  const managedFields = [
    { ...own, manager, fieldsV1: fieldsIn(joined) },
    ...all.filter((one) => !joined.includes(one)),
  ];
  await cluster.patch(refOf(live), { metadata: { managedFields, resourceVersion } }, call);
}
