import { hasStatus } from '../cluster/cluster.js';
import type { Failure } from '../failure/error.js';
import { type KubeObject, keyOf, nameOf, type ObjectRef, refOf, valueAt } from '../objects/object.js';
import { someOf } from '../text/quantities.js';
import { accessFailure, accessToDelete, deniedOf } from './access.js';
import type { ReadContext } from './context.js';
import { leaseOf } from './lock.js';
import { belongsTo, isShared, otherOwner, type ReleaseId } from './marks.js';
import { isNamespace, wasMadeBy } from './namespaces.js';
import { isOurs } from './ownership.js';
import { whyKept } from './prune.js';
import { recordOf } from './record.js';
import { guestsOf, type Residents, residentsOf, tenantOf } from './residents.js';

export type Left = ObjectRef & { reason: string };

/** What destroying a release removes, besides its record and lock, and what it leaves. */
export type Teardown = { objects: KubeObject[]; namespaces: KubeObject[]; left: Left[]; refusal?: Failure };

export const namespaceRef = (name: string): ObjectRef => ({ apiVersion: 'v1', kind: 'Namespace', name });

/** Writes nothing. */
export async function planTeardown(release: ReleaseId, context: ReadContext): Promise<Teardown> {
  const [cluster, live, { record }] = await Promise.all([context.cluster(), context.live(), context.past()]);
  const isHelm = context.project.environment.delivery === 'helm';
  const applied = record.inventory.filter((item) => !isShared(item));
  const names = new Set([release.namespace, ...record.inventory.filter(isNamespace).map(({ name }) => name)]);
  const [seen, spaces] = await Promise.all([
    live.look(applied, context),
    Promise.all(
      [...names].map(async (name) => ({
        name,
        residents: await residentsOf(cluster, name, context),
        namespace: await cluster
          .get(namespaceRef(name), context)
          .catch((error: unknown) => (hasStatus(error, 403) ? 'unreadable' : Promise.reject(error))),
      })),
    ),
  ]);

  // A claim that left the manifests is in no inventory, but has the marks. So has a Secret that an operator copied them to.
  for (const object of spaces.flatMap(({ residents }) => residents.objects)) {
    if (!seen.has(keyOf(object)) && belongsTo(object, release) && object.metadata.managedFields?.some(isOurs))
      seen.set(keyOf(object), object);
  }
  const objects: KubeObject[] = [];
  const left: Left[] = [];
  for (const object of seen.values()) {
    if (typeof object !== 'object') continue;
    const reason = whyNotOurs(object, release, isHelm) ?? whyKept(object);
    if (reason) left.push({ ...refOf(object), reason });
    else objects.push(object);
  }

  const going = new Set(objects.map(keyOf));
  const made = spaces.filter(({ namespace }) => typeof namespace === 'object' && wasMadeBy(namespace, release));
  const guests = made.length > 0 ? await guestsOf(cluster, release, context) : undefined;
  const whyOccupied = (name: string, { objects: residents, unlisted }: Residents) => {
    const others = residents.filter((object) => !going.has(keyOf(object)));
    const tenants = [
      ...left.flatMap((item) => (item.namespace === name ? nameOf(item) : [])),
      ...others.flatMap((object) => tenantOf(object, release, isHelm) ?? []),
    ];
    const tenant = tenants.length > 0 ? someOf([...new Set(tenants)], 3) : guests?.get(name);
    if (tenant) return `it also holds ${tenant}`;
    return unlisted.length > 0 ? `its ${someOf(unlisted)} objects may not be listed, and could be anyone's` : undefined;
  };
  const namespaces: KubeObject[] = [];
  for (const space of spaces) {
    const { name, namespace, residents } = space;
    if (!namespace) continue;
    const stranger = namespace === 'unreadable' ? 'it may not be read' : 'this release did not make it';
    const reason = made.includes(space) ? whyOccupied(name, residents) : stranger;
    if (reason) left.push({ ...namespaceRef(name), reason }, ...claimsOf(objects, residents));
    else if (typeof namespace === 'object') namespaces.push(namespace);
  }
  for (const { apiVersion, kind, name } of record.inventory.filter((item) => isShared(item) && !isNamespace(item)))
    left.push({ apiVersion, kind, name, reason: "deleting a CRD deletes everyone's objects of its kind" });

  const unreadable = applied.filter((item) => seen.get(keyOf(item)) === 'unreadable');
  const own = [recordOf(release), { ...recordOf(release), kind: 'Secret' }, leaseOf(release)];
  const doomed = [...[...objects, ...namespaces].map(refOf), ...unreadable, ...own];
  const denied = await deniedOf(cluster, await accessToDelete(doomed, cluster, context), context);
  const refusal = denied.length > 0 ? accessFailure(denied, cluster.identity.context) : undefined;
  return { objects, namespaces, left, refusal };
}

function whyNotOurs(object: KubeObject, release: ReleaseId, isHelm: boolean): string | undefined {
  const { annotations = {} } = object.metadata;
  const charted = ['name', 'namespace'].map((part) => annotations[`meta.helm.sh/release-${part}`]).join();
  if (belongsTo(object, release) || (isHelm && charted === [release.name, release.namespace].join())) return undefined;
  const owner = otherOwner(object, undefined, release);
  return owner ? `it belongs to ${owner} now` : "it does not have this release's marks";
}

/** The claims that the release's StatefulSets made, which outlive them. */
function claimsOf(objects: readonly KubeObject[], residents: Residents): Left[] {
  const prefixes = objects.flatMap((object) => {
    const templates = valueAt(object, ['spec', 'volumeClaimTemplates']);
    const { namespace, name } = object.metadata;
    return Array.isArray(templates) ? templates.map((one) => `${namespace}/${one?.metadata?.name}-${name}`) : [];
  });
  return residents.objects
    .filter(({ kind, metadata: { namespace, name } }) => {
      return kind === 'PersistentVolumeClaim' && prefixes.includes(`${namespace}/${name.replace(/-\d+$/, '')}`);
    })
    .map((claim) => ({ ...refOf(claim), reason: 'its StatefulSet made it, and it holds data' }));
}
