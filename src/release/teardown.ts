import { type ClusterReader, ignoreForbidden } from '../cluster/cluster.js';
import type { Failure } from '../failure/error.js';
import { type KubeObject, keyOf, nameOf, type ObjectRef, refOf, valueAt } from '../objects/object.js';
import type { Call } from '../process/call.js';
import { someOf } from '../text/quantities.js';
import { accessFailure, accessToDelete, deniedOf } from './access.js';
import type { ReadContext } from './context.js';
import type { Sighting } from './live.js';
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

type Space = { name: string; namespace: Sighting; residents: Residents };
type Owner = ReleaseId & { isHelm: boolean };

const namespaceRef = (name: string): ObjectRef => ({ apiVersion: 'v1', kind: 'Namespace', name });

export function readNamespace(cluster: ClusterReader, name: string, call: Call): Promise<Sighting> {
  return cluster.get(namespaceRef(name), call).catch((error: unknown) => ignoreForbidden(error) ?? 'unreadable');
}

/** Writes nothing. */
export async function planTeardown(release: ReleaseId, context: ReadContext): Promise<Teardown> {
  const [cluster, live, { record }] = await Promise.all([context.cluster(), context.live(), context.past()]);
  const owner = { ...release, isHelm: context.project.environment.delivery === 'helm' };
  const applied = record.inventory.filter((item) => !isNamespace(item));
  const names = new Set([release.namespace, ...record.inventory.filter(isNamespace).map(({ name }) => name)]);
  const readSpace = async (name: string): Promise<Space> => {
    const [namespace, residents] = await Promise.all([
      readNamespace(cluster, name, context),
      residentsOf(cluster, name, context),
    ]);
    return { name, namespace, residents };
  };
  const [seen, spaces] = await Promise.all([live.look(applied, context), Promise.all([...names].map(readSpace))]);

  // A claim that left the manifests is in no inventory, but has the marks. So has a Secret that an operator copied them to.
  for (const object of spaces.flatMap(({ residents }) => residents.objects)) {
    if (!seen.has(keyOf(object)) && belongsTo(object, release) && object.metadata.managedFields?.some(isOurs))
      seen.set(keyOf(object), object);
  }
  const teardown: Teardown = { objects: [], namespaces: [], left: [] };
  for (const object of seen.values()) {
    if (typeof object !== 'object') continue;
    const reason = whyNotOurs(object, owner) ?? whyKept(object);
    if (reason) teardown.left.push({ ...refOf(object), reason });
    else teardown.objects.push(object);
  }
  const mayGo = spaces.some(({ namespace }) => typeof namespace === 'object' && wasMadeBy(namespace, owner));
  const guests = mayGo ? await guestsOf(cluster, release, context) : new Map<string, string>();
  for (const space of spaces) settleNamespace(space, guests.get(space.name), teardown, owner);

  const unreadable = applied.filter((item) => seen.get(keyOf(item)) === 'unreadable' && !isShared(item));
  const own = [recordOf(release), { ...recordOf(release), kind: 'Secret' }, leaseOf(release)];
  const doomed = [...[...teardown.objects, ...teardown.namespaces].map(refOf), ...unreadable, ...own];
  const denied = await deniedOf(cluster, await accessToDelete(doomed, cluster, context), context);
  return denied.length > 0 ? { ...teardown, refusal: accessFailure(denied, cluster.identity.context) } : teardown;
}

/** Helm marks what it adopts too, so this does not tell who made the object. */
function isCharted({ metadata: { annotations = {} } }: KubeObject, { isHelm, name, namespace }: Owner): boolean {
  const [release, home] = ['name', 'namespace'].map((part) => annotations[`meta.helm.sh/release-${part}`]);
  return isHelm && release === name && home === namespace;
}

function whyNotOurs(object: KubeObject, owner: Owner): string | undefined {
  if (isShared(object)) return "deleting a CRD deletes everyone's objects of its kind";
  if (belongsTo(object, owner) || isCharted(object, owner)) return undefined;
  const other = otherOwner(object, undefined, owner);
  return other ? `it belongs to ${other} now` : "it does not have this release's marks";
}

/** Adds the namespace to what goes, or to what is left. */
function settleNamespace(space: Space, guest: string | undefined, teardown: Teardown, owner: Owner): void {
  const { name, namespace, residents } = space;
  if (!namespace) return;
  const leave = (reason: string) =>
    teardown.left.push({ ...namespaceRef(name), reason }, ...claimsOf(teardown.objects, residents));
  if (namespace === 'unreadable') {
    leave('it may not be read');
    return;
  }
  const foreign = wasMadeBy(namespace, owner) ? whyKept(namespace) : 'this release did not make it';
  const reason = foreign ?? whyOccupied(space, guest, teardown, owner);
  if (reason) leave(reason);
  else teardown.namespaces.push(namespace);
}

function whyOccupied({ name, residents }: Space, guest: string | undefined, { objects, left }: Teardown, owner: Owner) {
  const going = new Set(objects.map(keyOf));
  const others = residents.objects.filter((object) => !going.has(keyOf(object)));
  const tenants = [
    ...left.flatMap((item) => (item.namespace === name ? nameOf(item) : [])),
    ...others.flatMap((object) => tenantOf(object, owner, owner.isHelm) ?? []),
  ];
  const tenant = tenants.length > 0 ? someOf([...new Set(tenants)], 3) : guest;
  if (tenant) return `it also holds ${tenant}`;
  const { unlisted } = residents;
  return unlisted.length > 0 ? `its ${someOf(unlisted)} objects may not be listed, and could be anyone's` : undefined;
}

/** The claims that the release's StatefulSets made, which outlive them. */
function claimsOf(objects: readonly KubeObject[], residents: Residents): Left[] {
  const prefixes = objects.flatMap((object) => {
    const templates = valueAt(object, ['spec', 'volumeClaimTemplates']);
    const { namespace, name } = object.metadata;
    return Array.isArray(templates) ? templates.map((one) => `${namespace}/${one?.metadata?.name}-${name}`) : [];
  });
  const isTheirs = ({ kind, metadata: { namespace, name } }: KubeObject) =>
    kind === 'PersistentVolumeClaim' && prefixes.includes(`${namespace}/${name.replace(/-\d+$/, '')}`);
  const reason = 'its StatefulSet made it, and it holds data';
  return residents.objects.filter(isTheirs).map((claim) => ({ ...refOf(claim), reason }));
}
