import { ignoreForbidden } from '../kubernetes/cluster.js';
import { type KubeObject, keyOf, nameOf, type ObjectRef, typeOf } from '../kubernetes/objects/object.js';
import { podTemplateOf } from '../kubernetes/objects/pods.js';
import { holds, isActive, isStopping } from '../kubernetes/objects/status.js';
import { referencesOf } from '../manifests/checksum.js';
import { groupBy } from '../system/data.js';
import type { Target } from './target.js';

const USABLE = ['ConfigMap', 'Secret', 'ServiceAccount', 'PersistentVolumeClaim'];
const LISTED = [
  { apiVersion: 'v1', kind: 'Pod' },
  { apiVersion: 'batch/v1', kind: 'Job' },
  { apiVersion: 'apps/v1', kind: 'ReplicaSet' },
];

/**
 * For each of `refs` that a running pod or an unfinished Job uses, by `keyOf`, the name of one such user. The pods of
 * `leaving`, which are about to be deleted or replaced, do not count. Kinds that may not be listed are passed over.
 */
export async function findUsers(
  refs: readonly ObjectRef[],
  leaving: readonly ObjectRef[],
  { cluster, signal }: Pick<Target, 'cluster' | 'signal'>,
): Promise<Map<string, string>> {
  const users = new Map<string, string>();
  const byNamespace = groupBy(
    refs.filter((ref) => USABLE.includes(typeOf(ref))),
    ({ namespace }) => namespace,
  );
  const searches = [...byNamespace].map(async ([namespace, own]) => {
    const lists = LISTED.map((type) => cluster.list({ ...type, namespace }, { signal }).catch(ignoreForbidden));
    const objects = new Map((await Promise.all(lists)).flatMap((list) => list ?? []).map((one) => [nameOf(one), one]));
    const going = new Set(leaving.filter((ref) => ref.namespace === namespace).map(nameOf));
    const isGoing = (name: string): boolean =>
      going.has(name) || (objects.get(name)?.metadata.ownerReferences ?? []).some((owner) => isGoing(nameOf(owner)));
    const used = new Map(
      [...objects].flatMap(([name, one]) =>
        isRunning(one) && !isGoing(name) ? usesOf(one).map((what) => [what, name] as const) : [],
      ),
    );
    for (const ref of own) {
      const user = used.get(nameOf(ref));
      if (user) users.set(keyOf(ref), user);
    }
  });
  await Promise.all(searches);
  return users;
}

function isRunning(object: KubeObject): boolean {
  if (object.kind === 'Pod') return isActive(object);
  return object.kind === 'Job' && !isStopping(object) && !holds(object, 'Complete') && !holds(object, 'Failed');
}

function usesOf(workload: KubeObject): string[] {
  const { serviceAccountName, imagePullSecrets, volumes } = podTemplateOf(workload)?.spec ?? {};
  return [
    ...referencesOf(workload),
    `ServiceAccount/${serviceAccountName}`,
    ...(imagePullSecrets ?? []).map(({ name }) => `Secret/${name}`),
    ...(volumes ?? []).map((volume) => `PersistentVolumeClaim/${volume.persistentVolumeClaim?.claimName}`),
  ];
}

export const stillUsed = (ref: ObjectRef, user: string) =>
  `${nameOf(ref)} is no longer part of the release, and stays while ${user} uses it`;
