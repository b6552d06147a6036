import { expect, test } from 'vitest';
import { SoakTracker } from '../../src/rollout/soak-tracker.js';
import { evaluatorOf } from './evaluate.js';
import { crashed, deployment, exited, READY, running, SINCE, UNREADY } from './objects.js';

const readyAt = (seconds, more = {}) => ({ ready: true, state: running(seconds), ...more });
const PROVEN = { 'Pod-api-0': 0 };

/** Seconds at which a soak of ten ends, or its problem, as seen at second 5. */
function review(pods, proven = PROVEN) {
  const now = SINCE + 5000;
  const { evaluator } = evaluatorOf(deployment(pods));
  const [entry] = evaluator.rule(now).changed;
  const result = new SoakTracker(proven, 10_000, SINCE - 60_000).review(
    entry.assessment.pods,
    evaluator.viewOf(entry, now),
  );
  return typeof result === 'number' ? (result - SINCE) / 1000 : result;
}

const GONE = [READY, { status: { phase: 'Failed', reason: 'Evicted' } }];

test.each([
  ['from the end of the second in which the pod became ready', [readyAt(2)], 13],
  ['long ago for a pod that has run long', [readyAt(-100)], -89],
  ["no later than now, whatever the node's clock says", [readyAt(500)], 15],
  ['from the replacement of an evicted pod', [GONE, readyAt(3)], 14],
  ['not before that replacement is ready', [GONE, UNREADY], Infinity],
  ['without pods that an autoscaler adds', [readyAt(2), UNREADY, readyAt(4)], 13],
])('the soak is counted %s', (_name, pods, end) => expect(review(pods)).toBe(end));

test.each([
  ['a crash', crashed(1), 'CrashLoopBackOff'],
  [
    'a restart that is already over',
    readyAt(4, { restartCount: 1, lastState: exited(137, 1, 'OOMKilled') }),
    'OOMKilled',
  ],
  ['a loss of readiness', UNREADY, 'Unhealthy'],
])('%s fails the soak', (_name, container, reason) => {
  expect(review([container])).toMatchObject({
    reason,
    object: 'Pod/api-0',
    message: expect.stringContaining('soak of 10s'),
  });
});

test('restarts from before the verdict do not', () => {
  expect(review([readyAt(2, { restartCount: 7 })], { 'Pod-api-0': 7 })).toBe(13);
});

test.each([
  ['is evicted', [GONE, readyAt(30)], SINCE + 41_000],
  [
    'restarts',
    [readyAt(30, { restartCount: 1, lastState: exited(0, 4) })],
    expect.objectContaining({ gracePeriod: 'none' }),
  ],
])('a container that was stopped holds the soak open until its pod %s', (_name, later, expected) => {
  const tracker = new SoakTracker(PROVEN, 10_000, SINCE - 60_000);
  const reviewAt = (seconds, pods) => {
    const { evaluator } = evaluatorOf(deployment(pods));
    const [entry] = evaluator.rule(SINCE + seconds * 1000).changed;
    return tracker.review(entry.assessment.pods, evaluator.viewOf(entry, SINCE + seconds * 1000));
  };
  expect(reviewAt(5, [{ state: exited(0, 4) }])).toBe(Infinity);
  expect(reviewAt(40, later)).toEqual(expected);
});
