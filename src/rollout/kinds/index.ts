import type { HealthRule } from '../../config/project.js';
import { groupOf, typeOf } from '../../kubernetes/objects/object.js';
import type { Kind } from '../assessment.js';
import { PODS } from '../sources.js';
import type { Subject } from '../verdict.js';
import { argoRollout } from './argo-rollout.js';
import { definition } from './crd.js';
import { cronJob } from './cron-job.js';
import { custom, ruled } from './custom.js';
import { daemonSet } from './daemon-set.js';
import { deployment } from './deployment.js';
import { autoscaler } from './hpa.js';
import { gateway, ingress, route } from './ingress.js';
import { job } from './job.js';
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
export function followed(subjects: Subject[], health: HealthRule[]): Followed[] {
  return subjects.flatMap((subject) => {
    const rule = health.find(({ kind }) => kind === subject.kind || kind === typeOf(subject));
    const known = KINDS.get(typeOf(subject));
    // A rule for Knative's Service must not replace the verdict on the core kind of that name.
    const kind = isCustom(subject) ? (rule ? ruled(rule) : (known ?? custom)) : (known ?? (rule && ruled(rule)));
    return kind ? [{ subject, kind }] : [];
  });
}

export function isCustom(subject: Subject): boolean {
  return !BUILT_IN.test(groupOf(subject));
}

export function makesPods(kind: Kind): boolean {
  return kind.sources.includes(PODS);
}
