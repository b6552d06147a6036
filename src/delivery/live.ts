import { entriesOf } from '../kubernetes/apply/ownership.js';
import { type ClusterReader, hasStatus } from '../kubernetes/cluster.js';
import { type KubeObject, keyOf, type ObjectRef, typeOf } from '../kubernetes/objects/object.js';
import { CRD, isShared, RELEASE_LABEL } from '../kubernetes/objects/ownership-labels.js';
import { isSecret, redactSecretValues } from '../manifests/secrets.js';
import { groupBy } from '../system/data.js';
import type { Call } from '../system/logger.js';

// Up to this many are cheaper to fetch by name than to find among other people's objects.
const FEW = 4;
// Helm's and ship's records are most of a namespace's Secrets by weight.
const NO_RECORDS = 'type!=helm.sh/release.v1,type!=ship/record';

/** Undefined where the object does not exist. */
export type LiveObject = KubeObject | 'unreadable' | undefined;
type LiveObjectMap = Map<string, LiveObject>;

/** The cluster as it was before this run changed it. Each object is read once, and of other people's only those asked for are kept. */
export class LiveObjects {
  readonly #reads = new Map<string, Promise<LiveObjectMap>>();
  readonly #own = new Map<string, Promise<LiveObjectMap | undefined>>();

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
  async look(refs: readonly ObjectRef[], call: Call): Promise<LiveObjectMap> {
    const unread = new Map(refs.filter((ref) => !this.#reads.has(keyOf(ref))).map((ref) => [keyOf(ref), ref]));
    const groups = groupBy(unread.values(), placeOf);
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

  async #read(group: ObjectRef[], call: Call): Promise<LiveObjectMap> {
    const [first] = group;
    if (!first || !(await this.cluster.resource(first, call))) return new Map();
    const get = async (ref: ObjectRef) => {
      const found = await this.cluster.get(ref, call).catch(unreadableIf403);
      return [keyOf(ref), typeof found === 'object' ? slimmed(found) : found] as const;
    };
    const getEach = async (refs: ObjectRef[]) => new Map(await Promise.all(refs.map(get)));
    const among = async (refs: ObjectRef[], labelSelector?: string) => {
      // A cluster's CRDs can run to tens of megabytes.
      if (refs.length <= FEW || typeOf(first) === CRD) return getEach(refs);
      const wanted = new Set(refs.map(keyOf));
      return (await this.#list(first, labelSelector, (key) => wanted.has(key), call)) ?? getEach(refs);
    };
    if (isShared(first)) return among(group);

    const place = placeOf(first);
    if (group.length > FEW && !this.#own.has(place))
      this.#own.set(
        place,
        this.#list(first, `${RELEASE_LABEL}=${this.release}`, () => true, call),
      );
    if (!this.#own.has(place)) return getEach(group);
    const own = await this.#own.get(place);
    if (!own) {
      // Whoever may neither list the kind nor get one of it is spared a refusal for each of the rest.
      const [, seenObject] = await get(first);
      return seenObject === 'unreadable' ? new Map(group.map((ref) => [keyOf(ref), seenObject])) : getEach(group);
    }
    const missing = group.filter((ref) => !own.has(keyOf(ref)));
    return missing.length === 0
      ? own
      : new Map([...own, ...(await among(missing, `${RELEASE_LABEL}!=${this.release}`))]);
  }

  /** Undefined where the kind may not be listed. */
  async #list(like: ObjectRef, labelSelector: string | undefined, wants: (key: string) => boolean, { signal }: Call) {
    const { apiVersion, kind, namespace } = like;
    const query = {
      apiVersion,
      kind,
      namespace,
      labelSelector,
      fieldSelector: isSecret(like) ? NO_RECORDS : undefined,
    };
    const keep = (object: KubeObject) => (wants(keyOf(object)) ? slimmed(object) : undefined);
    const listed = await this.cluster.list(query, { signal, keep }).catch(unreadableIf403);
    return listed === 'unreadable' ? undefined : new Map(listed.map((object) => [keyOf(object), object]));
  }
}

const placeOf = ({ apiVersion, kind, namespace }: ObjectRef) => `${apiVersion}/${kind}/${namespace}`;

function unreadableIf403(error: unknown): 'unreadable' {
  if (hasStatus(error, 403)) return 'unreadable';
  throw error;
}

function slimmed(object: KubeObject): KubeObject {
  if (isSecret(object)) redactSecretValues(object);
  return { ...object, metadata: { ...object.metadata, managedFields: entriesOf(object) } };
}
