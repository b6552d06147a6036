import type { Call } from '../../system/logger.js';
import { ApiError, type ClusterReader } from '../cluster.js';
import { type KubeObject, refOf } from '../objects/object.js';
import { replicasOf, withReplicas } from '../objects/pods.js';
import { sameContent } from '../objects/server-set.js';
import { withoutDuplicates } from './duplicates.js';
import { absentFrom, omit, presentIn, union } from './field-sets.js';
import { applyLocally } from './local-apply.js';
import { fieldMigrationOf } from './managed-fields-migration.js';
import { entriesOf, fieldsIn, fieldsTaken, isOurs, ownFields, restoreOf } from './ownership.js';

export type DryRun = {
  after: KubeObject;
  /** What to apply to get `live` back. */
  restore: KubeObject;
  /** The managed fields must be rewritten first. */
  inherits: boolean;
  /** And must name another API version. */
  migrates: boolean;
  taken: string[];
  refusal?: ApiError;
};

const UNCONVERTIBLE = /field not declared in schema/;

export type Attempt = { tried?: KubeObject; refusal?: ApiError };

/** Resolves to what would be stored, where it can tell. */
export type DryRunner = {
  [Method in 'tryApply' | 'tryPatch']: (...given: Parameters<ClusterReader[Method]>) => Promise<KubeObject | undefined>;
};

export async function attempt(dryRun: Promise<KubeObject | undefined>): Promise<Attempt> {
  try {
    return { tried: await dryRun };
  } catch (error) {
    if (error instanceof ApiError && ![401, 429].includes(error.status)) return { refusal: error };
    throw error;
  }
}

/** What applying `wanted` would make of `live`: by the server's dry run where `server` is given, and otherwise locally. */
export async function dryRunApply(
  { wanted, live, autoscaled = false }: { wanted: KubeObject; live: KubeObject; autoscaled?: boolean },
  server: DryRunner | undefined,
  call: Call,
): Promise<DryRun> {
  const { ours, others, leaving, due } = fieldMigrationOf(live, wanted, autoscaled);
  const spared = fieldsIn(others);
  const local = () => applyLocally(live, wanted, leaving, spared);
  const sent = autoscaled ? withReplicas(wanted, replicasOf(live)) : wanted;

  // A dry run cannot be preceded by the migration. Where that decides what goes, the outcome is tried as a patch.
  const unaided = () =>
    omit(live, absentFrom(sent, ownFields(live)), fieldsIn(entriesOf(live).filter((entry) => !isOurs(entry))));
  const differs = due && !sameContent(omit(live, leaving, spared) as KubeObject, unaided() as KubeObject);
  const tryPatch = () => server && attempt(server.tryPatch(refOf(wanted), patchTo(local(), live), call));
  const [applied, patched] = await Promise.all([server && attempt(server.tryApply(sent, call)), differs && tryPatch()]);
  const migrates =
    UNCONVERTIBLE.test(applied?.refusal?.message ?? '') &&
    (live.metadata.managedFields ?? []).some(({ apiVersion }) => apiVersion !== wanted.apiVersion);
  const isPatchTruer =
    migrates ||
    (patched && (patched.tried || patched.refusal) && (!applied?.refusal || applied.refusal.status === 422));
  const { tried, refusal } = (isPatchTruer ? patched || (await tryPatch()) : applied) ?? {};

  const taking = applied?.tried ? ownFields(applied.tried) : presentIn(wanted, fieldsIn(entriesOf(live)));
  const restore = withoutDuplicates(restoreOf(live, union(ours.fieldsV1, taking), spared)).object;
  return {
    after: tried ?? local(),
    restore: autoscaled ? withReplicas(restore, undefined) : restore,
    inherits: due,
    migrates,
    taken: applied?.tried ? fieldsTaken(others, live, applied.tried) : [],
    refusal,
  };
}

function patchTo(next: KubeObject, live: KubeObject): object[] {
  const parts = ({ apiVersion: _version, kind: _kind, status: _status, metadata, ...body }: KubeObject) =>
    new Map([
      ...Object.entries(body),
      ['metadata/labels', metadata.labels ?? {}],
      ['metadata/annotations', metadata.annotations ?? {}],
    ]);
  const wanted = parts(next);
  return [
    ...[...parts(live).keys()].flatMap((field) => (wanted.has(field) ? [] : { op: 'remove', path: `/${field}` })),
    ...[...wanted].map(([field, value]) => ({ op: 'add', path: `/${field}`, value })),
  ];
}
