import { isDeepStrictEqual } from 'node:util';
import { attempt, type DryRunner, dryRunApply } from '../../kubernetes/apply/dry-run.js';
import { cut, presentIn, union } from '../../kubernetes/apply/field-sets.js';
import { entriesOf, fieldsIn } from '../../kubernetes/apply/ownership.js';
import type { ApiError } from '../../kubernetes/cluster.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { isSecret } from '../../manifests/secrets.js';
import { isRecord } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
import { HELM, staleDefaults } from './managed-fields.js';

/** One object on its way through Helm. `stored` is what Helm compares it with. */
export type Trial = { wanted: KubeObject; stored?: KubeObject; live?: KubeObject; serverSide: boolean };

/** `unknown` are the paths of fields that the server drops. */
export type Tried = { after: KubeObject; refusal?: ApiError; unknown: string[] };

const UNKNOWN_FIELD = /\s(\.\S+): field not declared in schema|unknown field "([^"]+)"/g;
const SECRET_FIELDS = ['apiVersion', 'kind', 'metadata', 'data', 'type', 'immutable'];

/** What Helm's write would come to: by the server's dry run where `server` is given, and otherwise locally. */
export async function dryRun(trial: Trial, server: DryRunner | undefined, call: Call): Promise<Tried> {
  const { wanted, live, serverSide } = trial;
  const { after, refusal } = live
    ? await dryRunApply({ wanted, live: asHelmOwns(live, trial) }, server, call)
    : { after: wanted, ...(server && (await attempt(server.tryApply(wanted, call)))) };
  // On the client's side, Helm lets the server drop a field that it does not know.
  const unknown = refusal && !serverSide ? unknownFields(refusal.message, wanted) : [];
  const known = unknown.reduce(withoutPath, wanted as unknown) as KubeObject;
  if (isDeepStrictEqual(known, wanted)) return { after, refusal, unknown: [] };
  const rest = await dryRun({ ...trial, wanted: known }, server, call);
  return { ...rest, unknown: [...unknown, ...rest.unknown] };
}

/** Helm removes fields that its last revision had: server-side those that are its alone, client-side all of them. */
function asHelmOwns(live: KubeObject, { wanted, stored, serverSide }: Trial): KubeObject {
  const entries = entriesOf(live);
  const fieldsV1 = presentIn(stored, fieldsIn(entries.filter(({ manager }) => !serverSide || manager === HELM)));
  const taken = union(staleDefaults(live, wanted, stored), serverSide ? {} : fieldsV1);
  const others = entries
    .filter(({ manager }) => manager !== HELM)
    .map((entry) => ({ ...entry, manager: 'another', fieldsV1: cut(entry.fieldsV1 ?? {}, taken) }));
  const own = { manager: HELM, operation: 'Apply', apiVersion: wanted.apiVersion, fieldsV1 };
  return { ...live, metadata: { ...live.metadata, managedFields: [own, ...others] } };
}

/** Without the places in lists: what one item may not have, none may. */
export function unknownFields(message: string, object: KubeObject): string[] {
  // The server's words about a Secret are withheld.
  if (isSecret(object)) return Object.keys(object).filter((field) => !SECRET_FIELDS.includes(field));
  const found = [...message.replace(/\[[^\]]*\](?=\.)/g, '').matchAll(UNKNOWN_FIELD)];
  return [...new Set(found.map(([, applied, patched = '']) => applied?.slice(1) ?? patched))];
}

/** A field's own name may have dots. */
export function withoutPath(value: unknown, path: string): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutPath(item, path));
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).flatMap(([key, part]) => {
    if (key === path) return [];
    return [[key, path.startsWith(`${key}.`) ? withoutPath(part, path.slice(key.length + 1)) : part]];
  });
  return Object.fromEntries(entries);
}
