import type { ClusterReader } from '../../kubernetes/cluster.js';
import { Answers, type Question } from '../../kubernetes/lookup.js';
import type { Call } from '../../system/logger.js';
import { HPA } from './autoscaler.js';
import { OVERCOMMIT_QUESTIONS } from './overcommit.js';
import type { Workload } from './workload.js';

export const NODES = { apiVersion: 'v1', kind: 'Node' };
export const PODS = { apiVersion: 'v1', kind: 'Pod', fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' };
export const QUOTAS = { apiVersion: 'v1', kind: 'ResourceQuota' };
export const LIMIT_RANGES = { apiVersion: 'v1', kind: 'LimitRange' };
export const NAMESPACES = { apiVersion: 'v1', kind: 'Namespace' };

// All the pods of a larger cluster are too much to read for a preview.
const MOST_NODES = 50;

export function questionFor({ object: { apiVersion, kind, metadata }, namespace }: Workload) {
  return { apiVersion, kind, namespace, name: metadata.name };
}

/** What capacity depends on, as far as this user may read it. */
export async function readSurroundings(workloads: readonly Workload[], cluster: ClusterReader, call: Call) {
  const answers = new Answers();
  const questions: Question[] = [
    ...OVERCOMMIT_QUESTIONS,
    ...workloads.map(questionFor),
    ...[...new Set(workloads.map(({ namespace }) => namespace))].flatMap((namespace) => [
      { ...NAMESPACES, name: namespace },
      ...[QUOTAS, LIMIT_RANGES, HPA].map((type) => ({ ...type, namespace })),
    ]),
  ];
  const readNodes = async () => {
    const nodes = (await answers.ask(cluster, [NODES], call)).list(NODES);
    if (nodes && nodes.length <= MOST_NODES) await answers.ask(cluster, [PODS], call);
  };
  await Promise.all([answers.ask(cluster, questions, call), readNodes()]);
  return answers;
}
