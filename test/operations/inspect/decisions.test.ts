import { expect, test } from 'vitest';
import { restartOf } from '../../../src/delivery/restart.js';
import { refOf } from '../../../src/kubernetes/objects/object.js';
import { entriesOf } from '../../../src/operations/inspect/history.js';
import { needsAttention } from '../../../src/operations/inspect/status.js';
import { parseTargets } from '../../../src/operations/inspect/targets.js';
import { diagnosisText } from '../../../src/report/health.js';
import { colorsFor } from '../../../src/report/layout.js';
import { statusText } from '../../../src/report/status.js';
import { examine } from '../../../src/rollout/examine.js';
import {
  at,
  condition,
  crashed,
  deployment,
  exited,
  object,
  READY,
  SINCE,
  service,
  template,
  UNREADY,
  waits,
} from '../../rollout/objects.js';

const has = (text) => expect.stringContaining(text);
const plain = colorsFor({}, {});

test.for([
  ['Deployment/api', 'apps/v1', 'Deployment'],
  ['deployments.apps/api', 'apps/v1', 'Deployment'],
  ['sts/api', 'apps/v1', 'StatefulSet'],
  ['ingresses/api', 'networking.k8s.io/v1', 'Ingress'],
  ['Database.v1beta1.example.com/api', 'example.com/v1beta1', 'Database'],
])('%s names an object', ([word, apiVersion, kind]) => {
  expect(parseTargets([word, 'prod'])).toEqual({ environment: 'prod', targets: [{ apiVersion, kind, name: 'api' }] });
});

test.for([
  [['prod', 'api'], 'Deployment/api'],
  [['deploy/'], 'Kind/name'],
  [['deploy/a/b'], 'Kind/name'],
  [['deploymnt/api'], 'Did you mean "Deployment"'],
])('%j is refused', ([words, remedy]) => {
  expect(() => parseTargets(words)).toThrow(
    expect.objectContaining({ failure: expect.objectContaining({ remedy: has(remedy) }) }),
  );
});

const cron = object('batch/v1', 'CronJob', 'nightly', {
  spec: { jobTemplate: { spec: { template: template('nightly') } } },
});
const run = (name, second, type) =>
  object('batch/v1', 'Job', name, {
    owner: cron,
    metadata: { creationTimestamp: at(second) },
    status: { conditions: [condition(type, true)] },
  });
const recovered = { ...READY, restartCount: 3, lastState: exited(137, 0, 'OOMKilled') };
const stalled = {
  conditions: [condition('Progressing', false, { reason: 'ProgressDeadlineExceeded', lastUpdateTime: at(0) })],
};

test.for([
  ['a sound workload', deployment([READY]), 60, { health: 'healthy', images: ['app:2'], diagnosis: undefined }],
  ['a first crash', deployment([crashed(1)]), 5, { health: 'failing', diagnosis: { reason: 'CrashLoopBackOff' } }],
  [
    'a missing Secret',
    deployment([waits('CreateContainerConfigError', 'secret "a" not found')]),
    1,
    { health: 'failing' },
  ],
  ['a pod that has just started', deployment([UNREADY]), 2, { health: 'progressing' }],
  ['one that is still not ready', deployment([UNREADY]), 60, { health: 'failing', diagnosis: { reason: 'Unhealthy' } }],
  [
    'a rollout that stalled long ago',
    deployment([waits('ContainerCreating')], { status: stalled }),
    9000,
    { health: 'failing' },
  ],
  [
    'a recent crash',
    deployment([recovered]),
    120,
    { health: 'healthy', warnings: [has('3 times, last 2m ago')], diagnosis: { reason: 'OOMKilled' } },
  ],
  ['an old crash', deployment([recovered]), 9000, { health: 'healthy', warnings: undefined, diagnosis: undefined }],
  [
    'a CronJob whose last run failed',
    [cron, run('b', 9, 'Failed'), run('a', 1, 'Complete')],
    60,
    { object: 'Job/b', health: 'failing' },
  ],
  [
    'a Service to nowhere',
    [...deployment([READY]), service({}, 'typo')],
    60,
    { diagnosis: { reason: 'SelectorMatchesNothing' } },
  ],
])('one look at %s', async ([, objects, second, expected]) => {
  const cluster = {
    now: () => SINCE + second * 1000,
    list: async ({ kind }) => objects.filter((one) => one.kind === kind),
  };
  const subjects = objects.filter(({ metadata }) => !metadata.ownerReferences).map(refOf);
  expect((await examine(cluster, subjects, { restarts: 2, health: [], logs: false })).at(-1)).toMatchObject(expected);
});

const revision = (number, status) => ({
  number,
  status,
  source: `${number}`.repeat(40),
  images: [],
  by: 'ci',
  startedAt: at(0),
});
const CALM = {
  environment: 'prod',
  context: 'c',
  health: 'healthy',
  objects: [],
  drift: { source: 'a', changes: [], images: [] },
};

test.for([
  ['pending', true, 'is under way', false, true],
  ['pending', false, 'was cut off half way', true, true],
  ['stuck', false, 'NOT undone', true, true],
  ['undone', true, 'The lock is held by ann', false, false],
])('a newest release that is %s, with the lock held: %s', ([status, locked, text, attention, strictly]) => {
  const [latest, current] = entriesOf({ history: [revision(1, 'deployed'), revision(2, status)] }, locked);
  const whole = { ...CALM, latest, current, lockedBy: locked ? 'ann' : undefined };
  expect(statusText(whole, plain)).toContain(text);
  expect([needsAttention(whole, false), needsAttention(whole, true)]).toEqual([attention, strictly]);
});

test.for([
  [{ paused: true }, 'paused'],
  [{ updateStrategy: { type: 'OnDelete' } }, 'OnDelete'],
])('a workload with %j is not restarted', ([spec, message]) => {
  expect(() => restartOf(object('apps/v1', 'StatefulSet', 'db', { spec }))).toThrow(message);
});

test("the cluster's text stays text", () => {
  const evil = 'x\u001b[2J\n::error::y';
  const diagnosis = { stage: 'ready', reason: evil, message: evil, logs: [evil] };
  const objects = [{ object: evil, health: 'failing', summary: evil, warnings: [evil], diagnosis }];
  const text = diagnosisText({ context: evil, namespace: 'a', health: 'failing', objects }, plain);
  expect(text).not.toContain('\u001b');
  expect(text).not.toMatch(/^\s*::/m);
});
