import type { Access, ClusterReader } from '../kubernetes/cluster.js';
import { groupOf, type ObjectRef, refOf, typeOf } from '../kubernetes/objects/object.js';
import { isNeverDeleted } from '../kubernetes/objects/ownership-labels.js';
import { accessToFollow } from '../rollout/describe.js';
import { groupBy } from '../system/data.js';
import type { Failure } from '../system/errors.js';
import type { Call } from '../system/logger.js';
import type { Change } from './change.js';
import type { Placed } from './placement.js';

/** For the lock and the record. */
export function accessToRecord(namespace: string): Access[] {
  const verbs = (group: string, resource: string, list: string[]) =>
    list.map((verb) => ({ verb, group, resource, namespace }));
  return [
    ...verbs('coordination.k8s.io', 'leases', ['get', 'create', 'update']),
    ...verbs('', 'configmaps', ['get', 'create', 'update']),
    ...verbs('', 'secrets', ['get', 'create', 'patch', 'delete']),
  ];
}

export function accessTo({ object, resource }: Pick<Placed, 'object' | 'resource'>, verb: string): Access {
  const { namespace, name } = object.metadata;
  // To RBAC, a Namespace that exists lies in itself.
  const within = typeOf(resource) === 'Namespace' && verb !== 'create' ? name : namespace;
  return { verb, group: groupOf(resource), resource: resource.plural, namespace: within };
}

/** Undo deletes what the release created. */
export function verbsFor(change: Pick<Change, 'action' | 'first' | 'apiVersion' | 'kind'>): string[] {
  if (change.action === 'update' && !change.first?.includes('delete')) return ['patch'];
  return isNeverDeleted(change) ? ['create', 'patch'] : ['create', 'patch', 'delete'];
}

/** All that deploying these objects may take. */
export function accessToDeploy(placed: readonly Placed[]): Access[] {
  return [
    ...placed.flatMap((one) =>
      ['get', ...verbsFor({ ...one.resource, action: 'create' })].map((verb) => accessTo(one, verb)),
    ),
    ...accessToFollow(placed.map(({ object }) => refOf(object))),
  ];
}

export async function accessToDelete(refs: readonly ObjectRef[], cluster: ClusterReader, call: Call) {
  const places = groupBy(refs, (ref) => `${ref.apiVersion} ${ref.kind} ${ref.namespace ?? ref.name}`);
  const accesses = [...places.values()].map(async ([ref]) => {
    const resource = ref && (await cluster.resource(ref, call));
    if (!resource) return [];
    return ['get', 'delete'].map((verb) => accessTo({ object: { ...ref, metadata: ref }, resource }, verb));
  });
  return (await Promise.all(accesses)).flat();
}

export const accessKey = ({ verb, group, resource, subresource, namespace }: Access) =>
  [verb, group, resource, subresource, namespace].join(' ');

export function deniedOf(cluster: ClusterReader, wanted: readonly Access[], call: Call): Promise<Access[]> {
  return cluster.denied([...new Map(wanted.map((access) => [accessKey(access), access])).values()], call);
}

/** Every missing permission at once. */
export function accessFailure(denied: readonly Access[], context: string): Failure {
  const target = ({ group, resource, subresource, namespace }: Access) =>
    `${resource}${group && `.${group}`}${subresource ? `/${subresource}` : ''} ${namespace ? `in ${namespace}` : 'across the cluster'}`;
  const lines = [...groupBy(denied, target)].map(
    ([what, accesses]) => `  ${[...new Set(accesses.map(({ verb }) => verb))].join(', ')}: ${what}`,
  );
  return {
    stage: 'admitted',
    reason: 'Forbidden',
    message: [`the user of the context "${context}" lacks these permissions:`, ...lines].join('\n'),
    remedy: "Add them to that user's Role, or choose another context with --context.",
  };
}
