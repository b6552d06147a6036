import { Evaluator } from '../../src/rollout/evaluator.js';
import { problemOf } from '../../src/rollout/failure.js';
import { followed } from '../../src/rollout/kinds/index.js';
import { Live } from '../../src/rollout/live.js';
import { subjectOf } from '../../src/rollout/subject.js';
import { SINCE } from './objects.js';

/** The subjects are the objects that have no owner, unless given. */
export function evaluatorOf(objects, { subjects = undefined, written = true, health = [], ...settings } = {}) {
  const live = new Live(objects);
  const release =
    subjects ?? objects.filter(({ metadata }) => !metadata.ownerReferences).map((one) => subjectOf(one, written));
  return {
    live,
    evaluator: new Evaluator(followed(release, health), live, { since: SINCE, restarts: 2, health, ...settings }),
  };
}

/**
 * What becomes of a release whose live objects and events stay as they are from `now` on:
 * `up`, `fails` at once, fails after its `grace`, or `waits` for the deadline.
 */
export function rule(objects, { now = SINCE + 10_000, ...options } = {}) {
  const { evaluator } = evaluatorOf(objects, options);
  const first = evaluator.rule(now);
  if (first.open.length === 0) return { outcome: 'up', ...evaluator.tracked[0].proof };
  if (first.failed.length > 0) return { outcome: 'fails', ...problemOf(first.failed) };
  const waiting = { outcome: 'waits', ...problemOf(first.open, 300_000) };
  if (first.wakeAt === Infinity) return waiting;
  const later = evaluator.rule(first.wakeAt);
  if (later.failed.length > 0) return { outcome: 'grace', ...problemOf(later.failed) };
  return later.open.length === 0 ? { outcome: 'up later', at: (first.wakeAt - SINCE) / 1000 } : waiting;
}
