import type { HealthRule, HealthTest } from '../../config/project.js';
import { type KubeObject, valueAt } from '../../objects/object.js';
import { type Assessment, type Kind, type Scene, troubled, unchecked, up, waiting } from '../assessment.js';
import { conditionOf, holds, timeOf } from '../shapes.js';

// Nothing tells whether a controller will ever write a status, or has seen a write that it does not number.
const REACTION_MS = 2000;
const CONVENTION: HealthRule = { kind: '', ready: { condition: 'Ready' }, failed: { condition: 'Stalled' } };

export const custom: Kind = {
  awaited: 'to be Ready, if it reports that',
  sources: [],
  assess(object, scene) {
    const reports = conditionOf(object, 'Ready') || holds(object, 'Stalled') || holds(object, 'Reconciling');
    if (reports) return assessBy(CONVENTION, object, scene);
    return reacting(scene) ?? unchecked('no Ready condition, and no health rule');
  },
};

export function ruled(rule: HealthRule): Kind {
  return {
    awaited: `to have ${describe(rule.ready)}`,
    sources: [],
    assess: (object, scene) => assessBy(rule, object, scene),
  };
}

function assessBy({ ready, failed }: HealthRule, object: KubeObject, scene: Scene): Assessment {
  const conditionFor = (test?: HealthTest) =>
    test && 'condition' in test ? conditionOf(object, test.condition) : undefined;
  const failing = failed && passes(failed, object) ? failed : undefined;
  const condition = conditionFor(failing ?? ready);
  const observed = Number(condition?.observedGeneration ?? valueAt(object, ['status', 'observedGeneration']));
  const { generation = 0 } = object.metadata;
  if (observed < generation) return waiting('revision', 'waiting for its controller');
  const early = Number.isNaN(observed) && generation > 1 && reacting(scene);
  if (early) return early;

  if (!failing && passes(ready, object)) return up(describe(ready), { upAt: timeOf(condition?.lastTransitionTime) });
  const state = failing ? `it has ${describe(failing)}` : `it does not have ${describe(ready)}${actual(ready, object)}`;
  const trouble = {
    stage: 'ready',
    reason: String(condition?.reason ?? (failing ? 'Failed' : 'NotReady')),
    message: condition?.message ? `${state}: ${condition.message}` : state,
    remedy: "See its status, and its controller's log.",
  } as const;
  if (failing) return troubled({ ...trouble, patience: 'none' });
  return waiting('ready', 'not ready', { trouble: { ...trouble, patience: 'deadline' } });
}

function reacting({ subject, since, now }: Scene): Assessment | undefined {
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
