import type { HealthRule } from '../../config/project.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { timeOf } from '../../kubernetes/objects/status.js';
import { valueAt } from '../../system/data.js';
import { valuesAt } from '../../system/json-path.js';
import {
  type Assessment,
  type GracePeriod,
  isFresh,
  type Kind,
  type RolloutView,
  unchecked,
  up,
  waiting,
  withProblem,
} from '../assessment.js';
import { isPaused, type Signal, signalsOf } from './conventions.js';
import type { OperatorRule } from './operators.js';
import { describe, passes, signalsBy } from './rule.js';

// Nothing tells whether a controller will ever write a status, or has seen a write that it does not number.
const REACTION_MS = 2000;
const WORST_FIRST: Signal['state'][] = ['failed', 'error', 'working', 'ready'];
const REMEDY = "See its status, and its controller's log. If ship misreads this kind, give it a health rule.";

/** What is known of a kind beforehand. `column` is the path of a status that its CRD prints, and so will come. */
export type Expectation = { column?: string; reactionMs?: number };

/** Judged by the conventions alone. */
export function custom({ column, reactionMs }: Expectation = {}): Kind {
  return {
    awaited: 'to be Ready, if it reports that',
    sources: [],
    assess(object, view) {
      const signals = signalsOf(object);
      // Other conditions often come before Ready does. Any other column may be one that is not always filled.
      const due = column && (signals.length === 0 || column.includes('Ready')) && valuesAt(object, column).length === 0;
      if (due) signals.push({ state: 'working', text: `has no ${column.replace(/^\./, '')} yet, which its CRD lists` });
      return unlessPaused(object, assessBy(signals, object, view, { reactionMs }));
    },
  };
}

/** Judged by a built-in rule, and the conventions. */
export function operated(rule: OperatorRule): Kind {
  return {
    awaited: `to have ${rule.ready.map(describe).join(' and ')}`,
    sources: [],
    assess(object, view) {
      if (rule.unless && passes(rule.unless, object, 'some')) return unchecked(`it has ${describe(rule.unless)}`);
      // What is ready has not failed: a Certificate stays valid through a renewal that does.
      const readiness = signalsBy({ ready: rule.ready }, object);
      const own = readiness.every(({ state }) => state === 'ready') ? readiness : signalsBy(rule, object);
      const signals = [...own, ...signalsOf(object)];
      const isWorking = rule.working && passes(rule.working, object, 'some');
      const excused = signals.map(
        (one): Signal => (isWorking && one.state === 'error' ? { ...one, state: 'working' } : one),
      );
      return unlessPaused(object, assessBy(excused, object, view));
    },
  };
}

/** Judged by the user's rule, and nothing else. */
export function ruled({ ready, failed }: HealthRule): Kind {
  const rule = { ready: [ready], failed: failed && [failed] };
  return {
    awaited: `to have ${describe(ready)}`,
    sources: [],
    assess: (object, view) => assessBy(signalsBy(rule, object), object, view, { certain: true }),
  };
}

function assessBy(
  signals: Signal[],
  object: KubeObject,
  view: RolloutView,
  { certain = false, reactionMs = REACTION_MS } = {},
): Assessment {
  const { generation = 0 } = object.metadata;
  const observed = (signal?: Signal) =>
    Number(signal?.condition?.observedGeneration ?? valueAt(object, ['status', 'observedGeneration']) ?? Number.NaN);
  const isOld = (signal?: Signal) => observed(signal) < generation;
  // A lesser condition may keep its generation for as long as it does not change.
  const counted = signals.filter(
    (one) => !isOld(one) || ['Ready', 'Synced'].includes(String(one.condition?.type)) || signals.every(isOld),
  );
  const worstOf = (some: Signal[]) => WORST_FIRST.flatMap((state) => some.filter((one) => one.state === state))[0];
  const current = worstOf(counted.filter((one) => !isOld(one)));
  const signal = current && current.state !== 'ready' ? current : (worstOf(counted.filter(isOld)) ?? current);
  if (isOld(signal)) {
    const last = signal && signal.state !== 'ready' ? `; for an earlier generation ${told(signal, object)}` : '';
    return waiting('revision', `waiting for its controller${last}`);
  }
  if (!signal) return reacting(view, reactionMs) ?? unchecked('no status that ship can read, and no health rule');
  const isNumbered = !Number.isNaN(observed(signal));
  const early = !isNumbered && generation > 1 && reacting(view, REACTION_MS);
  if (early) return early;

  const { state, text, condition } = signal;
  const changedAt = timeOf(condition?.lastTransitionTime);
  if (state === 'ready') return up(text.replace(/^has /, ''), { upAt: changedAt });
  const problem = {
    stage: 'ready',
    reason: String(condition?.reason || (state === 'working' ? 'NotReady' : 'Failed')),
    message: told(signal, object),
    remedy: REMEDY,
  } as const;
  if (state !== 'failed')
    return waiting('ready', 'not ready', {
      problem: { ...problem, gracePeriod: 'deadline', routine: state === 'working' },
    });
  const isSure = certain || isNumbered || condition?.type === 'Stalled' || isFresh(changedAt, view);
  return withProblem({ ...problem, gracePeriod: isSure ? 'none' : doubt(view) });
}

/** A failure without a generation may be the one that this release fixes, or that an undo takes back. */
function doubt({ subject: { generation } }: RolloutView): GracePeriod {
  return generation === undefined ? 'deadline' : generation > 1 ? 'grace' : 'none';
}

function told({ text, condition }: Signal, object: KubeObject): string {
  const message = condition ? condition.message : valueAt(object, ['status', 'message']);
  return message && typeof message === 'string' ? `it ${text}: ${message}` : `it ${text}`;
}

function unlessPaused(object: KubeObject, assessment: Assessment): Assessment {
  return assessment.waitingAt && isPaused(object)
    ? unchecked('paused', 'it is paused, so its controller may not have acted on it')
    : assessment;
}

function reacting({ subject, since, now }: RolloutView, ms: number): Assessment | undefined {
  const recheckAt = since + ms;
  if (subject.generation === undefined || now >= recheckAt) return undefined;
  return waiting('revision', 'waiting for its controller', { recheckAt });
}
