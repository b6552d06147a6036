import { accessFailure, accessToDelete, deniedOf } from '../../delivery/access.js';
import { findUsers } from '../../delivery/in-use.js';
import type { LiveObject } from '../../delivery/live.js';
import { isNamespace, wasMadeBy } from '../../delivery/namespaces.js';
import { whyKept } from '../../delivery/prune.js';
import type { DiffTarget, Transfers } from '../../delivery/target.js';
import { isOurs } from '../../kubernetes/apply/ownership.js';
import { type ClusterReader, ignoreForbidden } from '../../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import {
  belongsTo,
  belongsToHelm,
  isShared,
  otherOwner,
  type ReleaseId,
} from '../../kubernetes/objects/ownership-labels.js';
import { leaseOf } from '../../release/lock.js';
import { recordOf } from '../../release/record.js';
import { valueAt } from '../../system/data.js';
import type { Failure } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { someOf } from '../../system/quantities.js';
import {
  contentsOfNamespace,
  isSomeonesData,
  type NamespaceContents,
  otherUserOf,
  releaseOf,
  releasesElsewhere,
} from './namespace-contents.js';

export type Left = ObjectRef & { reason: string };

/** What destroying a release removes, besides its record and lock, and what it leaves. */
export type DestroyPlan = { objects: KubeObject[]; namespaces: KubeObject[]; left: Left[]; refusal?: Failure };

type Space = { name: string; namespace: LiveObject; contents: NamespaceContents };
export type DestroyOptions = {
  isHelm: boolean;
  /** A namespace goes even with data that the release did not make. */
  deleteData: boolean;
  /** The releases of its namespace that are destroyed just before it. In a dry run they are `stillThere`. */
  companions?: { names: string[]; stillThere: boolean };
};
type Owner = ReleaseId & DestroyOptions;

const namespaceRef = (name: string): ObjectRef => ({ apiVersion: 'v1', kind: 'Namespace', name });

export function readNamespace(cluster: ClusterReader, name: string, call: Call): Promise<LiveObject> {
  return cluster.get(namespaceRef(name), call).catch((error: unknown) => ignoreForbidden(error) ?? 'unreadable');
}

/** Writes nothing. */
export async function planDestroy(
  options: DestroyOptions,
  target: Omit<DiffTarget, keyof Transfers>,
): Promise<DestroyPlan> {
  const {
    cluster,
    release,
    live,
    past: { record },
  } = target;
  const owner = { ...release, ...options };
  const applied = record.inventory.filter((item) => !isNamespace(item));
  const names = new Set([release.namespace, ...record.inventory.filter(isNamespace).map(({ name }) => name)]);
  const readSpace = async (name: string): Promise<Space> => {
    const [namespace, contents] = await Promise.all([
      readNamespace(cluster, name, target),
      contentsOfNamespace(cluster, name, target),
    ]);
    const gone = options.companions?.stillThere ? options.companions.names : [];
    const objects = contents.objects.filter((object) => !gone.includes(releaseOf(object) ?? ''));
    return { name, namespace, contents: { ...contents, objects } };
  };
  const [seen, spaces] = await Promise.all([live.look(applied, target), Promise.all([...names].map(readSpace))]);

  // A claim that left the manifests is in no inventory, but has the marks. So has a Secret that an operator copied them to.
  for (const object of spaces.flatMap(({ contents }) => contents.objects)) {
    if (!seen.has(keyOf(object)) && belongsTo(object, release) && object.metadata.managedFields?.some(isOurs))
      seen.set(keyOf(object), object);
  }
  const plan: DestroyPlan = { objects: [], namespaces: [], left: [] };
  for (const object of seen.values()) {
    if (typeof object !== 'object') continue;
    const reason = whyNotOurs(object, owner) ?? whyKept(object);
    if (reason) plan.left.push({ ...refOf(object), reason });
    else plan.objects.push(object);
  }
  const users = await findUsers(plan.objects.map(refOf), plan.objects.map(refOf), target);
  for (const object of plan.objects.filter((one) => users.has(keyOf(one))))
    plan.left.push({ ...refOf(object), reason: `${users.get(keyOf(object))} uses it` });
  plan.objects = plan.objects.filter((object) => !users.has(keyOf(object)));
  const mayGo = spaces.some(({ namespace }) => typeof namespace === 'object' && isOwnNamespace(namespace, owner));
  const guests = mayGo ? await releasesElsewhere(cluster, release, target) : new Map<string, string>();
  for (const space of spaces) settleNamespace(space, guests.get(space.name), plan, owner);

  const unreadable = applied.filter((item) => seen.get(keyOf(item)) === 'unreadable' && !isShared(item));
  const own = [recordOf(release), { ...recordOf(release), kind: 'Secret' }, leaseOf(release)];
  const doomed = [...[...plan.objects, ...plan.namespaces].map(refOf), ...unreadable, ...own];
  const denied = await deniedOf(cluster, await accessToDelete(doomed, cluster, target), target);
  return denied.length > 0 ? { ...plan, refusal: accessFailure(denied, cluster.identity.context) } : plan;
}

const isOwnNamespace = (namespace: KubeObject, owner: Owner) =>
  [owner.name, ...(owner.companions?.names ?? [])].some((name) => wasMadeBy(namespace, { ...owner, name }));

/** Helm marks what it adopts too, so this does not tell who made the object. */
const isCharted = (object: KubeObject, owner: Owner) => owner.isHelm && belongsToHelm(object, owner);

function whyNotOurs(object: KubeObject, owner: Owner): string | undefined {
  if (isShared(object)) return "deleting a CRD deletes everyone's objects of its kind";
  if (belongsTo(object, owner) || isCharted(object, owner)) return undefined;
  const other = otherOwner(object, undefined, owner);
  return other ? `it belongs to ${other} now` : "it does not have this release's marks";
}

/** Adds the namespace to what goes, or to what is left. */
function settleNamespace(space: Space, guest: string | undefined, plan: DestroyPlan, owner: Owner): void {
  const { name, namespace, contents } = space;
  if (!namespace) return;
  const leave = (reason: string) =>
    plan.left.push({ ...namespaceRef(name), reason }, ...claimsOf(plan.objects, contents));
  if (namespace === 'unreadable') {
    leave('it may not be read');
    return;
  }
  const foreign = isOwnNamespace(namespace, owner) ? whyKept(namespace) : 'this release did not make it';
  const reason = foreign ?? whyOccupied(space, guest, plan, owner);
  if (reason) leave(reason);
  else plan.namespaces.push(namespace);
}

function whyOccupied(
  { name, contents }: Space,
  guest: string | undefined,
  { objects, left }: DestroyPlan,
  owner: Owner,
) {
  const going = new Set(objects.map(keyOf));
  const others = contents.objects.filter((object) => !going.has(keyOf(object)));
  const tenants = [
    ...left.flatMap((item) => (item.namespace === name ? nameOf(item) : [])),
    ...others.flatMap((object) => otherUserOf(object, owner, owner.isHelm) ?? []),
  ];
  const tenant = tenants.length > 0 ? someOf([...new Set(tenants)], 3) : guest;
  if (tenant) return `it also holds ${tenant}`;
  const own = new Set(claimsOf(objects, contents).map(keyOf));
  const data = others.filter((object) => !own.has(keyOf(object)) && isSomeonesData(object));
  if (data.length > 0 && !owner.deleteData)
    return `it holds ${someOf(data.map(nameOf), 3)}, which this release did not make; --delete-data removes it all the same`;
  const { unlisted } = contents;
  return unlisted.length > 0 ? `its ${someOf(unlisted)} objects may not be listed, and could be anyone's` : undefined;
}

/** The claims that the release's StatefulSets made, which outlive them. */
function claimsOf(objects: readonly KubeObject[], contents: NamespaceContents): Left[] {
  const prefixes = objects.flatMap((object) => {
    const templates = valueAt(object, ['spec', 'volumeClaimTemplates']);
    const { namespace, name } = object.metadata;
    return Array.isArray(templates) ? templates.map((one) => `${namespace}/${one?.metadata?.name}-${name}`) : [];
  });
  const isTheirs = ({ kind, metadata: { namespace, name } }: KubeObject) =>
    kind === 'PersistentVolumeClaim' && prefixes.includes(`${namespace}/${name.replace(/-\d+$/, '')}`);
  const reason = 'its StatefulSet made it, and it holds data';
  return contents.objects.filter(isTheirs).map((claim) => ({ ...refOf(claim), reason }));
}
