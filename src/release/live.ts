import { type ClusterReader, hasStatus } from '../cluster/cluster.js';
import { groupBy } from '../objects/group.js';
import { type KubeObject, keyOf, type ObjectRef } from '../objects/object.js';
import type { Call } from '../process/call.js';
import { isShared, RELEASE_LABEL } from './marks.js';

// Up to this many are cheaper to fetch by name than to find among other people's objects.
const FEW = 4;

/** The cluster as it was before this run changed it. Each object is read once, and each kind listed once. */
export class LiveObjects {
  readonly #objects = new Map<string, Promise<KubeObject | undefined>>();
  readonly #lists = new Map<string, Promise<Map<string, KubeObject> | undefined>>();

  constructor(
    private readonly cluster: ClusterReader,
    private readonly release: string,
  ) {}

  /** Those of `refs` that exist, by `keyOf`. Their kinds must be served. */
  async find(refs: readonly ObjectRef[], call: Call): Promise<Map<string, KubeObject>> {
    const unread = refs.filter((ref) => !this.#objects.has(keyOf(ref)));
    for (const group of groupBy(
      unread,
      ({ apiVersion, kind, namespace }) => `${apiVersion}/${kind}/${namespace}`,
    ).values()) {
      const found = this.#read(group, call);
      for (const key of group.map(keyOf))
        this.#objects.set(
          key,
          found.then((objects) => objects.get(key)),
        );
    }
    return byKey(await Promise.all(refs.map((ref) => this.#objects.get(keyOf(ref)))));
  }

  async #read(group: ObjectRef[], call: Call): Promise<Map<string, KubeObject>> {
    const found = new Map<string, KubeObject>();
    let missing = group;
    for (const selector of [`${RELEASE_LABEL}=${this.release}`, `${RELEASE_LABEL}!=${this.release}`]) {
      const [first] = missing;
      // A cluster's CRDs can run to tens of megabytes.
      const listed = first && missing.length > FEW && !isShared(first) && (await this.#list(first, selector, call));
      if (!listed) break;
      for (const [key, object] of listed) found.set(key, object);
      missing = missing.filter((ref) => !found.has(keyOf(ref)));
      if (selector.includes('!=')) return found;
    }
    return new Map([...found, ...byKey(await Promise.all(missing.map((ref) => this.cluster.get(ref, call))))]);
  }

  #list({ apiVersion, kind, namespace }: ObjectRef, labelSelector: string, call: Call) {
    const key = [apiVersion, kind, namespace, labelSelector].join(' ');
    const list =
      this.#lists.get(key) ??
      this.cluster.list({ apiVersion, kind, namespace, labelSelector }, call).then(byKey, (error: unknown) => {
        if (hasStatus(error, 403)) return undefined;
        throw error;
      });
    this.#lists.set(key, list);
    return list;
  }
}

function byKey(objects: (KubeObject | undefined)[]): Map<string, KubeObject> {
  return new Map(objects.flatMap((object) => (object ? [[keyOf(object), object]] : [])));
}
