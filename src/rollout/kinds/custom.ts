import type { HealthRule, HealthTest } from '../../config/project.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { conditionOf, holds, timeOf } from '../../kubernetes/objects/status.js';
import { valueAt } from '../../system/data.js';
import { type Assessment, type Kind, type RolloutView, unchecked, up, waiting, withProblem } from '../assessment.js';

// Nothing tells whether a controller will ever write a status, or has seen a write that it does not number.
const REACTION_MS = 2000;
const CONVENTION: HealthRule = { kind: '', ready: { condition: 'Ready' }, failed: { condition: 'Stalled' } };

export const custom: Kind = {
  awaited: 'to be Ready, if it reports that',
  sources: [],
  assess(object, view) {
    const reports = conditionOf(object, 'Ready') || holds(object, 'Stalled') || holds(object, 'Reconciling');
    if (reports) return assessBy(CONVENTION, object, view);
    return reacting(view) ?? unchecked('no Ready condition, and no health rule');
  },
};

export function ruled(rule: HealthRule): Kind {
  return {
    awaited: `to have ${describe(rule.ready)}`,
    sources: [],
    assess: (object, view) => assessBy(rule, object, view),
  };
}

function assessBy({ ready, failed }: HealthRule, object: KubeObject, view: RolloutView): Assessment {
  const conditionFor = (test?: HealthTest) =>
    test && 'condition' in test ? conditionOf(object, test.condition) : undefined;
  const failing = failed && passes(failed, object) ? failed : undefined;
  const condition = conditionFor(failing ?? ready);
  const observed = Number(condition?.observedGeneration ?? valueAt(object, ['status', 'observedGeneration']));
  const { generation = 0 } = object.metadata;
  if (observed < generation) return waiting('revision', 'waiting for its controller');
  const early = Number.isNaN(observed) && generation > 1 && reacting(view);
  if (early) return early;

  if (!failing && passes(ready, object)) return up(describe(ready), { upAt: timeOf(condition?.lastTransitionTime) });
  const state = failing ? `it has ${describe(failing)}` : `it does not have ${describe(ready)}${actual(ready, object)}`;
  const problem = {
    stage: 'ready',
    reason: String(condition?.reason ?? (failing ? 'Failed' : 'NotReady')),
    message: condition?.message ? `${state}: ${condition.message}` : state,
    remedy: "See its status, and its controller's log.",
  } as const;
  if (failing) return withProblem({ ...problem, gracePeriod: 'none' });
  return waiting('ready', 'not ready', { problem: { ...problem, gracePeriod: 'deadline' } });
}

function reacting({ subject, since, now }: RolloutView): Assessment | undefined {
  const recheckAt = since + REACTION_MS;
  if (subject.generation === undefined || now >= recheckAt) return undefined;
  return waiting('revision', 'waiting for its controller', { recheckAt });
}

function passes(test: HealthTest, object: KubeObject): boolean {
  if ('condition' in test) return holds(object, test.condition);
  return String(valueAt(object, test.path.split('.'))) === String(test.equals);
}

function describe(test: HealthTest): string {
  return 'condition' in test ? `${test.condition}=True` : `${test.path}=${test.equals}`;
}

function actual(test: HealthTest, object: KubeObject): string {
  return 'path' in test ? ` (found ${JSON.stringify(valueAt(object, test.path.split('.'))) ?? 'nothing'})` : '';
}
