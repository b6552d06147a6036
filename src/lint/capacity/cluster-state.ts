import type { ClusterReader } from '../../kubernetes/cluster.js';
import { Answers, type Question } from '../../kubernetes/lookup.js';
import { type KubeObject, typeOf } from '../../kubernetes/objects/object.js';
import { groupBy } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
import { classifier, OVERCOMMIT_QUESTIONS, type Overcommit, operatorOf } from './overcommit.js';
import type { Quota } from './quota.js';
import { type Admitted, admit, defaultsOf } from './resources.js';
import { type Autoscaler, autoscalersOf, HPA, type Workload } from './workload.js';

export const NODES = { apiVersion: 'v1', kind: 'Node' };
export const PODS = { apiVersion: 'v1', kind: 'Pod', fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' };
const QUOTAS = { apiVersion: 'v1', kind: 'ResourceQuota' };
export const LIMIT_RANGES = { apiVersion: 'v1', kind: 'LimitRange' };
const NAMESPACES = { apiVersion: 'v1', kind: 'Namespace' };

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

/** `written` is `pod` without overcommit. */
export type Sized = {
  workload: Workload;
  pod: Admitted;
  written: Admitted;
  overcommit?: Overcommit;
  autoscaler?: Autoscaler;
};

type Setting = { namespace: string; namespaces: readonly string[]; answers: Answers };

/** The cluster, as far as it is known, with `objects` laid over it. */
export async function situationOf(objects: readonly KubeObject[], { namespace, namespaces, answers }: Setting) {
  const own = groupBy(objects, (object) => `${typeOf(object)}/${object.metadata.namespace || namespace}`);
  const laidOver = (type: Question, name: string): Quota[] => {
    const live = answers.list({ ...type, namespace: name }) ?? [];
    const byName = new Map<string, Quota>(live.map((one) => [one.metadata.name, { wanted: one, live: one }]));
    for (const wanted of own.get(`${typeOf(type)}/${name}`) ?? [])
      byName.set(wanted.metadata.name, { ...byName.get(wanted.metadata.name), wanted });
    return [...byName.values()];
  };
  const all = (type: Question) => namespaces.flatMap((name) => laidOver(type, name).map(({ wanted }) => wanted));

  const defaults = defaultsOf(all(LIMIT_RANGES), namespace);
  const autoscalers = new Map(autoscalersOf(all(HPA), namespace).map((one) => [one.target, one]));
  const classify = await classifier(operatorOf(objects, answers));
  const homes = new Map(
    objects.filter((object) => typeOf(object) === 'Namespace').map((object) => [object.metadata.name, object]),
  );
  const homeOf = (name: string) => {
    const [wanted, live] = [homes.get(name), answers.get({ ...NAMESPACES, name })];
    if (!wanted || !live) return wanted ?? live;
    // An apply leaves the labels that others set.
    return { ...wanted, metadata: { name, labels: { ...live.metadata.labels, ...wanted.metadata.labels } } };
  };

  return {
    size(workload: Workload): Sized {
      const overcommit = classify(workload, homeOf(workload.namespace));
      const written = admit(workload, defaults.get(workload.namespace));
      const pod = overcommit ? admit(workload, defaults.get(workload.namespace), overcommit.ratios) : written;
      return { workload, pod, written, overcommit, autoscaler: autoscalers.get(workload.id) };
    },
    quotasIn: (name: string) => ({
      quotas: laidOver(QUOTAS, name),
      complete: answers.list({ ...QUOTAS, namespace: name }) !== undefined,
    }),
  };
}
