import { type ClusterReader, hasStatus } from '../../kubernetes/cluster.js';
import { type KubeObject, nameOf, type ObjectRef, refOf } from '../../kubernetes/objects/object.js';
import type { LogContext } from '../../rollout/log.js';
import { ShipError, usage } from '../../system/errors.js';
import { chooseFrom } from '../../system/nearest.js';

/** The kinds that a namespace is searched for, with kubectl's short names. */
const KINDS = [
  ['apps/v1', 'Deployment', 'deploy'],
  ['apps/v1', 'StatefulSet', 'sts'],
  ['apps/v1', 'DaemonSet', 'ds'],
  ['apps/v1', 'ReplicaSet', 'rs'],
  ['argoproj.io/v1alpha1', 'Rollout', 'ro'],
  ['batch/v1', 'CronJob', 'cj'],
  ['batch/v1', 'Job', 'job'],
  ['v1', 'Pod', 'po'],
  ['v1', 'PersistentVolumeClaim', 'pvc'],
  ['v1', 'Service', 'svc'],
  ['networking.k8s.io/v1', 'Ingress', 'ing'],
  ['autoscaling/v2', 'HorizontalPodAutoscaler', 'hpa'],
] as const;

export type Target = Omit<ObjectRef, 'namespace'>;

/** Tells the environment from the objects, as in `production deploy/api Database.v1.example.com/main`. */
export function parseTargets(words: string[]): { environment?: string; targets: Target[] } {
  const [environment, stray] = words.filter((word) => !word.includes('/'));
  if (stray !== undefined)
    throw usage(`"${stray}" names no object`, `Write it with its kind, as in Deployment/${stray}.`);
  return { environment, targets: words.filter((word) => word.includes('/')).map(parseTarget) };
}

function parseTarget(word: string): Target {
  const [, type, name] = /^([\w.-]+)\/([^/\s]+)$/.exec(word) ?? [];
  if (!type || !name) throw usage(`"${word}" names no object`, 'Write it as Kind/name, as in Deployment/api.');
  const [, kind, version, group] = /^(\w+)\.(v\d\w*)\.(.+)$/.exec(type) ?? [];
  if (kind) return { apiVersion: `${group}/${version}`, kind, name };
  const known = KINDS.find(([apiVersion, kind, short]) => {
    const lower = kind.toLowerCase();
    const bare = type.toLowerCase().replace(`.${apiVersion.split('/')[0]}`, '');
    return [lower, `${lower}s`, `${lower}es`, short].includes(bare);
  });
  if (known) return { apiVersion: known[0], kind: known[1], name };
  const others = 'Write any other kind with its version and group, as in Database.v1.example.com/main.';
  const kinds = KINDS.map(([, kind]) => kind);
  throw usage(`ship does not know the kind "${type}"`, `${chooseFrom(type, kinds)} ${others}`);
}

/** Refuses a target that is not there. */
export function findTargets(cluster: ClusterReader, namespace: string, targets: Target[], { signal }: LogContext) {
  return Promise.all(
    targets.map(async (target) => {
      const found = await cluster.get({ ...target, namespace }, { signal });
      if (found) return refOf(found);
      throw new ShipError({
        reason: 'NotFound',
        object: nameOf(target),
        message: `there is no ${nameOf(target)} in the namespace ${namespace} of ${cluster.identity.context}`,
        remedy: 'Check the name, or choose the place with --namespace and --context.',
      });
    }),
  );
}

/** Everything in the namespace that no other of these kinds speaks for. */
export async function searchNamespace(cluster: ClusterReader, namespace: string, { signal, warn }: LogContext) {
  const lists = await Promise.all(
    KINDS.map(([apiVersion, kind]) =>
      cluster.list({ apiVersion, kind, namespace }, { signal }).catch((error: unknown): KubeObject[] => {
        if (!hasStatus(error, 403, 404) || kind === 'Pod') throw error;
        if (hasStatus(error, 403)) warn(`Not allowed to list ${kind} objects in ${namespace}, so they are left out.`);
        return [];
      }),
    ),
  );
  const objects = lists.flat();
  const makers = new Set(objects.map(({ metadata }) => metadata.uid));
  const isMade = ({ kind, metadata }: KubeObject) =>
    ['Pod', 'ReplicaSet', 'Job'].includes(kind) && metadata.ownerReferences?.some(({ uid }) => makers.has(uid));
  return objects.filter((object) => !isMade(object) && !object.metadata.deletionTimestamp).map(refOf);
}
