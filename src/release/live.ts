import { type ClusterReader, hasStatus } from '../cluster/cluster.js';
import { concealSecret, isSecret } from '../manifests/secrets.js';
import { groupBy } from '../objects/group.js';
import { type KubeObject, keyOf, type ObjectRef, typeOf } from '../objects/object.js';
import type { Call } from '../process/call.js';
import { CRD, isShared, RELEASE_LABEL } from './marks.js';
import { entriesOf } from './ownership.js';

// Up to this many are cheaper to fetch by name than to find among other people's objects.
const FEW = 4;
// Helm's and ship's records are most of a namespace's Secrets by weight.
const NO_RECORDS = 'type!=helm.sh/release.v1,type!=ship/record';

/** Undefined where the object does not exist. */
export type Sighting = KubeObject | 'unreadable' | undefined;
type Sightings = Map<string, Sighting>;

/** The cluster as it was before this run changed it. Each object is read once, and only those asked for are kept. */
export class LiveObjects {
  readonly #reads = new Map<string, Promise<Sightings>>();

  constructor(
    private readonly cluster: ClusterReader,
    private readonly release: string,
  ) {}

  /** Those of `refs` that exist and may be read, by `keyOf`. */
  async find(refs: readonly ObjectRef[], call: Call): Promise<Map<string, KubeObject>> {
    const seen = [...(await this.look(refs, call))];
    return new Map(seen.flatMap(([key, object]) => (typeof object === 'object' ? [[key, object]] : [])));
  }

  /** What there is to see of each of `refs`, by `keyOf`. */
  async look(refs: readonly ObjectRef[], call: Call): Promise<Sightings> {
    const unread = new Map(refs.filter((ref) => !this.#reads.has(keyOf(ref))).map((ref) => [keyOf(ref), ref]));
    const groups = groupBy(unread.values(), ({ apiVersion, kind, namespace }) => `${apiVersion}/${kind}/${namespace}`);
    for (const group of groups.values()) {
      const read = this.#read(group, call);
      for (const ref of group) this.#reads.set(keyOf(ref), read);
    }
    const byRead = [...groupBy(refs.map(keyOf), (key) => this.#reads.get(key))];
    const seen = await Promise.all(
      byRead.map(async ([read, keys]) => {
        const sightings = await read;
        return keys.map((key) => [key, sightings?.get(key)] as const);
      }),
    );
    return new Map(seen.flat());
  }

  async #read(group: ObjectRef[], call: Call): Promise<Sightings> {
    const seen: Sightings = new Map();
    const [first] = group;
    if (!first || !(await this.cluster.resource(first, call))) return seen;
    const missing = new Map(group.map((ref) => [keyOf(ref), ref]));
    const see = (key: string, sighting: Sighting) => {
      if (missing.delete(key)) seen.set(key, typeof sighting === 'object' ? slimmed(sighting) : sighting);
      return undefined;
    };
    const get = (ref: ObjectRef) => this.cluster.get(ref, call).catch(unreadableIf403);

    const { apiVersion, kind, namespace } = first;
    const fieldSelector = isSecret(first) ? NO_RECORDS : undefined;
    const selectors = isShared(first) ? [undefined] : ['=', '!='].map((is) => RELEASE_LABEL + is + this.release);
    // A cluster's CRDs can run to tens of megabytes.
    for (const labelSelector of typeOf(first) === CRD ? [] : selectors) {
      if (missing.size <= FEW) break;
      const query = { apiVersion, kind, namespace, labelSelector, fieldSelector };
      const keep = (object: KubeObject) => see(keyOf(object), object);
      if ((await this.cluster.list(query, { signal: call.signal, keep }).catch(unreadableIf403)) === 'unreadable') {
        if ((await get(first)) === 'unreadable') for (const key of missing.keys()) see(key, 'unreadable');
        break;
      }
      if (labelSelector === selectors.at(-1)) return seen;
    }
    await Promise.all([...missing].map(async ([key, ref]) => see(key, await get(ref))));
    return seen;
  }
}

function unreadableIf403(error: unknown): 'unreadable' {
  if (hasStatus(error, 403)) return 'unreadable';
  throw error;
}

function slimmed(object: KubeObject): KubeObject {
  if (isSecret(object)) concealSecret(object);
  return { ...object, metadata: { ...object.metadata, managedFields: entriesOf(object) } };
}
