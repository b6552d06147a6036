// Recorded from kubelet 1.34.3 with containerd, running sandbox/app. Of the events, only the warnings were kept.
// Each line holds the new objects, and by `uid` the top-level fields that changed.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { progressOf } from '../../src/rollout/progress.js';
import { subjectOf } from '../../src/rollout/subject.js';
import { evaluatorOf, rule } from './evaluate.js';

const folder = new URL('recorded/', import.meta.url);

function snapshotsOf(scenario) {
  const known = new Map();
  const lines = readFileSync(new URL(`${scenario}.jsonl`, folder), 'utf8')
    .trim()
    .split('\n');
  return lines.map((line) => {
    const { since, now, changed } = JSON.parse(line);
    for (const { uid, ...fields } of changed) known.set(uid ?? fields.metadata.uid, { ...known.get(uid), ...fields });
    const objects = [...known.values()];
    const subjects = objects.filter(({ kind }) => kind === 'Deployment').map((one) => subjectOf(one, true));
    return { objects, since, now, subjects };
  });
}

const rulingsOf = (scenario) =>
  snapshotsOf(scenario).map(({ objects, ...options }) => ({ ...rule(objects, options), ...options }));

const HARMLESS = ['good', 'slow', 'flaky'];

/** How it ends, from which second of the recording on, the stage, the reason, and a part of the message. */
const FAILING = {
  crash: ['fails', 4, 'started', 'CrashLoopBackOff', 'container app exited with code 1'],
  'crash-no-probe': ['fails', 4, 'started', 'CrashLoopBackOff', 'exited with code 1'],
  'init-crash': ['fails', 5, 'started', 'CrashLoopBackOff', 'init container setup exited with code 1'],
  oom: ['fails', 5, 'started', 'OOMKilled', 'at its limit of 32Mi'],
  liveness: ['fails', 9, 'ready', 'Unhealthy', 'killed for failing its liveness probe (GET / on port 8080)'],
  'post-start': ['fails', 5, 'started', 'FailedPostStartHook', 'postStart hook failed'],
  'no-command': ['fails', 4, 'started', 'StartError', 'no such file or directory'],
  'fill-disk': ['fails', 36, 'started', 'Evicted', 'ephemeral local storage usage'],
  'invalid-image': ['fails', 3, 'started', 'InvalidImageName', 'invalid reference format'],
  'absent-image': ['fails', 4, 'started', 'ErrImagePull', 'not found'],
  'absent-secret': ['grace', 4, 'started', 'CreateContainerConfigError', 'secret "absent" not found'],
  'absent-key': ['grace', 4, 'started', 'CreateContainerConfigError', "couldn't find key a"],
  'absent-volume': ['grace', 3, 'started', 'FailedMount', 'configmap "absent" not found'],
  'absent-account': ['grace', 2, 'created', 'FailedCreate', 'serviceaccount "absent" not found'],
  'too-big': ['waits', 2, 'scheduled', 'Unschedulable', 'Insufficient cpu'],
  'never-ready': ['waits', 3.9, 'ready', 'Unhealthy', 'statuscode: 503'],
};

test('every recording is judged', () => {
  const names = [...HARMLESS, ...Object.keys(FAILING)].map((name) => `${name}.jsonl`);
  expect(readdirSync(folder).sort()).toEqual(names.sort());
});

test.for(HARMLESS)('a %s release is at no moment a failure, and comes up', (scenario) => {
  const outcomes = rulingsOf(scenario).map(({ outcome }) => outcome);
  expect(outcomes.pop()).toMatch(/^up/);
  expect(new Set(outcomes)).toEqual(new Set(['waits']));
});

test.for(Object.keys(FAILING))('%s gets its verdict as soon as the evidence is there, and keeps it', (scenario) => {
  const [outcome, second, stage, reason, message] = FAILING[scenario];
  const rulings = rulingsOf(scenario);
  const after = rulings.filter(({ since, now }) => now >= since + second * 1000);
  expect(after).not.toEqual([]);
  for (const ruling of after)
    expect(ruling).toMatchObject({ outcome, stage, reason, message: expect.stringContaining(message) });
  for (const ruling of rulings.slice(0, -after.length))
    expect(ruling.outcome).toMatch(scenario === 'fill-disk' ? /waits|up/ : /waits/);
});

test('progress tells of a failing probe only once the container has had time to start', () => {
  const { objects, now, ...options } = snapshotsOf('never-ready').at(-1);
  const { evaluator } = evaluatorOf(objects, options);
  const early = evaluator.rule(now);
  expect(progressOf(early.open)).toBe('Deployment/never-ready-app: ready 0/1');
  expect(progressOf(evaluator.rule(early.wakeAt).open)).toContain('Unhealthy: container app has not passed');
});
