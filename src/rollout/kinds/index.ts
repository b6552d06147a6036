import type { Environment, HealthRule } from '../../config/project.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import { groupOf, typeOf } from '../../kubernetes/objects/object.js';
import type { Call } from '../../system/logger.js';
import type { Kind } from '../assessment.js';
import { PODS } from '../sources.js';
import type { Subject } from '../verdict.js';
import { argoRollout } from './argo-rollout.js';
import { readHealthColumn } from './columns.js';
import { definition } from './crd.js';
import { cronJob } from './cron-job.js';
import { custom, type Expectation, operated, ruled } from './custom.js';
import { daemonSet } from './daemon-set.js';
import { deployment } from './deployment.js';
import { autoscaler } from './hpa.js';
import { gateway, ingress, route } from './ingress.js';
import { job } from './job.js';
import { operatorRule } from './operators.js';
import { pod } from './pod.js';
import { claim } from './pvc.js';
import { replicaSet, replicationController } from './replica-set.js';
import { service } from './service.js';
import { statefulSet } from './stateful-set.js';

const KINDS = new Map<string, Kind>([
  ['Deployment.apps', deployment],
  ['StatefulSet.apps', statefulSet],
  ['DaemonSet.apps', daemonSet],
  ['ReplicaSet.apps', replicaSet],
  ['ReplicationController', replicationController],
  ['Job.batch', job],
  ['CronJob.batch', cronJob],
  ['Pod', pod],
  ['PersistentVolumeClaim', claim],
  ['Service', service],
  ['Ingress.networking.k8s.io', ingress],
  ['Gateway.gateway.networking.k8s.io', gateway],
  ['HTTPRoute.gateway.networking.k8s.io', route],
  ['GRPCRoute.gateway.networking.k8s.io', route],
  ['HorizontalPodAutoscaler.autoscaling', autoscaler],
  ['CustomResourceDefinition.apiextensions.k8s.io', definition],
  ['Rollout.argoproj.io', argoRollout],
]);

// Not every group under k8s.io is built in: volume snapshots and vertical autoscalers are custom resources.
const BUILT_IN =
  /^([^.]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

export type Followed = { subject: Subject; kind: Kind };

/** The subjects that there is something to say about, each with what ship knows of its kind. */
export function followed(
  subjects: Subject[],
  health: HealthRule[],
  expected?: (subject: Subject) => Expectation,
): Followed[] {
  return subjects.flatMap((subject) => {
    const kind = kindOf(subject, health) ?? (isCustom(subject) ? custom(expected?.(subject)) : undefined);
    return kind ? [{ subject, kind }] : [];
  });
}

/** The same, having asked the CRDs of the kinds that ship does not know whether a status will come. */
export async function followedIn(
  cluster: ClusterReader,
  subjects: Subject[],
  options: Call & Pick<Environment, 'health' | 'unchecked' | 'deadlineMs'> & { undoing?: boolean },
): Promise<Followed[]> {
  const { health, unchecked, deadlineMs, undoing } = options;
  // Where silence fails the release, a slow controller gets longer to break it.
  const reactionMs = unchecked === 'fail' && !undoing ? Math.min(30_000, deadlineMs / 2) : undefined;
  const unknown = subjects.filter((subject) => isCustom(subject) && !kindOf(subject, health));
  const types = [...new Map(unknown.map((subject) => [typeOf(subject), subject]))];
  const columns = new Map(
    await Promise.all(types.map(async ([type, one]) => [type, await readHealthColumn(cluster, one, options)] as const)),
  );
  return followed(subjects, health, (subject) => ({ column: columns.get(typeOf(subject)), reactionMs }));
}

function kindOf(subject: Subject, health: HealthRule[]): Kind | undefined {
  const rule = health.find(({ kind }) => kind === subject.kind || kind === typeOf(subject));
  const known = KINDS.get(typeOf(subject));
  // A rule for Knative's Service must not replace the verdict on the core kind of that name.
  if (rule && (isCustom(subject) || !known)) return ruled(rule);
  const builtIn = operatorRule(groupOf(subject), subject.kind);
  return known ?? (builtIn && operated(builtIn));
}

export function isCustom(subject: Subject): boolean {
  return !BUILT_IN.test(groupOf(subject));
}

export function makesPods(kind: Kind): boolean {
  return kind.sources.includes(PODS);
}
