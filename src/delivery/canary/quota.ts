import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import { replicasOf } from '../../kubernetes/objects/pods.js';
import { quotaFit } from '../../lint/capacity/quota.js';
import { admit, defaultsOf } from '../../lint/capacity/resources.js';
import { rollingLimitsOf, type Workload, workloadsOf } from '../../lint/capacity/workload.js';
import { ofKind, type Situation } from './obstacles.js';

/** A canary at one size. `copies` are its ConfigMaps and Secrets. */
export type Demand = Pick<Situation, 'workload' | 'live' | 'around' | 'changes'> & {
  pods: number;
  copies: KubeObject[];
};

// What a run keeps in Secrets before its canary goes: the undo of each step, and Helm's revision.
const RECORD_SECRETS = 4;

/**
 * Why the quotas of one namespace have no room for all these canaries, which stay while the rollout needs room too.
 * `standing` are the objects of an earlier canary, which give theirs back.
 */
export function lackOfRoom(demands: readonly Demand[], standing: KubeObject[] = []): string | undefined {
  const [first] = demands;
  const quotas = ofKind(first?.around ?? [], 'ResourceQuota');
  if (!first || quotas.length === 0) return undefined;
  const { namespace } = first.workload;
  const defaults = defaultsOf(first.around, namespace).get(namespace);
  const fleetOf = (workload: Workload, pods: number) => ({ workload, pods, pod: admit(workload, defaults) });
  const fit = quotaFit(
    quotas.map((quota) => ({ wanted: quota, live: quota })),
    demands.map(({ workload, pods }) => fleetOf(workload, pods)),
    workloadsOf(standing, namespace).map((one) => fleetOf(one, Number(replicasOf(one.object)))),
  );
  for (const { workload, live, pods } of demands) {
    const { unavailable } = rollingLimitsOf(workload, Number(replicasOf(live)));
    const { fits, reason } = fit(fleetOf(workload, pods), pods + (unavailable > 0 ? 0 : 1));
    if (fits === 'no') return reason;
  }
  return tooManyObjects(quotas, demands, standing);
}

function tooManyObjects(quotas: KubeObject[], demands: readonly Demand[], standing: KubeObject[]) {
  const copies = [...new Map(demands.flatMap((one) => one.copies).map((copy) => [nameOf(copy), copy])).values()];
  const changes = demands[0]?.changes ?? [];
  const created = (kind: string) => changes.filter((one) => one.kind === kind && one.action === 'create').length;
  const added = (kind: string, own: number, others = 0) =>
    own && own + others + created(kind) - ofKind(standing, kind).length;
  const needs: Record<string, number | undefined> = {
    configmaps: added('ConfigMap', ofKind(copies, 'ConfigMap').length),
    secrets: added('Secret', ofKind(copies, 'Secret').length + RECORD_SECRETS),
    'deployments.apps': added('Deployment', demands.length),
    // One for the pod that is asked first, one for the stages, and the rollout's.
    'replicasets.apps': added(
      'ReplicaSet',
      3 * demands.length,
      created('Deployment') - 2 * ofKind(standing, 'Deployment').length,
    ),
  };
  for (const quota of quotas)
    for (const hard of Field.of(quota).at('spec', 'hard').members) {
      const more = needs[String(hard.key).replace(/^count\//, '')];
      const needed = (Field.of(quota).at('status', 'used', hard.key).quantity ?? 0) + (more ?? 0);
      if (more && needed > (hard.quantity ?? 0))
        return `${nameOf(quota)} allows ${hard.quantity} of ${hard.key}; the namespace needs ${needed}`;
    }
  return undefined;
}
