import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, nameOf } from '../../kubernetes/objects/object.js';
import { type Admitted, amountOf, formatAmount, isSet, type Resource } from './resources.js';
import type { Workload } from './workload.js';

/** `reason` says why not, or why it is unknown. */
export type Fit = { fits: 'yes' | 'no' | 'unknown'; reason?: string };

/** A number of like pods. */
export type Fleet = { workload: Workload; pod: Admitted; pods: number };

type Counted = [side: 'requests' | 'limits', resource: Resource] | undefined;

const COUNTED = new Map<unknown, Counted>([
  ['pods', undefined],
  ['count/pods', undefined],
  ['cpu', ['requests', 'cpu']],
  ['memory', ['requests', 'memory']],
  ['requests.cpu', ['requests', 'cpu']],
  ['requests.memory', ['requests', 'memory']],
  ['limits.cpu', ['limits', 'cpu']],
  ['limits.memory', ['limits', 'memory']],
]);

/** A quota as the release leaves it, and as the cluster has it now. */
export type Quota = { wanted: KubeObject; live?: KubeObject };

/**
 * Tells whether one of a namespace's workloads can have `pods` pods while the others have their usual number.
 * `running` is what the same workloads have now, and so give back.
 */
export function quotaFit(quotas: readonly Quota[], planned: readonly Fleet[], running: readonly Fleet[]) {
  const ceilings = quotas.flatMap(({ wanted, live }) => {
    const spec = Field.of(wanted).at('spec');
    return spec.at('hard').members.flatMap((hard) => {
      if (!COUNTED.has(hard.key)) return [];
      const counted = COUNTED.get(hard.key);
      const read = (field: Field) => (counted ? amountOf(field, counted[1]) : field.quantity) ?? 0;
      const cost = (fleet: Fleet) => (!covers(spec, fleet) ? 0 : counted ? fleet.pod[counted[0]][counted[1]] : 1);
      const total = (fleets: readonly Fleet[]) => fleets.reduce((sum, fleet) => sum + fleet.pods * cost(fleet), 0);
      const others = Math.max(0, (live ? read(Field.of(live).at('status', 'used', hard.key)) : 0) - total(running));
      return { spec, key: hard.key, counted, cost, hard: read(hard), steady: others + total(planned) };
    });
  });

  return (fleet: Fleet, pods: number): Fit => {
    for (const { spec, key, counted, cost, hard, steady } of ceilings) {
      if (!covers(spec, fleet)) continue;
      const quota = nameOf(spec.object);
      if (counted && omits(fleet.pod, counted))
        return { fits: 'no', reason: `${quota} counts ${key}, which a container does not set` };
      const needed = steady + (pods - fleet.pods) * cost(fleet);
      const shown = (amount: number) => (counted ? formatAmount(counted[1], amount) : amount);
      if (needed > hard)
        return { fits: 'no', reason: `${quota} allows ${shown(hard)} of ${key}; the namespace needs ${shown(needed)}` };
    }
    return { fits: 'yes' };
  };
}

function omits({ containers, shared }: Admitted, [side, resource]: NonNullable<Counted>): boolean {
  return !isSet(shared) && containers.some((container) => container[side][resource] === undefined);
}

function covers(quota: Field, { workload, pod }: Fleet): boolean {
  const priority = workload.pod.at('priorityClassName').text;
  const ends = workload.pod.at('activeDeadlineSeconds').present;
  const holds = new Map([
    ['BestEffort', pod.qos === 'BestEffort'],
    ['NotBestEffort', pod.qos !== 'BestEffort'],
    ['Terminating', ends],
    ['NotTerminating', !ends],
    ['PriorityClass', priority !== undefined],
  ]);
  const selects = (term: Field) => {
    const operator = term.at('operator').text;
    if (operator === 'In' || operator === 'NotIn')
      return term.at('values').items.some(({ text }) => text === priority) === (operator === 'In');
    return holds.get(term.at('scopeName').text ?? '') === (operator === 'Exists');
  };
  return (
    quota.at('scopes').items.every(({ text = '' }) => holds.get(text)) &&
    quota.at('scopeSelector', 'matchExpressions').items.every(selects)
  );
}
