import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect } from '../../src/kubernetes/client/connect.js';
import { examine } from '../../src/rollout/examine.js';
import { follow } from '../../src/rollout/follow.js';
import { soak } from '../../src/rollout/soak.js';
import { scripts, service } from '../sandbox/pods.js';
import { release, shipJson } from '../support/releases.js';
import { sandbox, withCluster } from '../support/sandbox.js';
import { failureOf, placeIn } from './releases.js';
import { FAILURES, HICCUPS, workload } from './scenarios.js';

const LONG_MS = 240_000;
const matching = (text = '') => (text instanceof RegExp ? expect.stringMatching(text) : expect.stringContaining(text));

async function play(cluster, { labels, before = [], prepare, objects, once, meanwhile, waits, soakMs = 0 }) {
  const place = await placeIn(cluster, labels);
  const options = { ...place.options, deadlineMs: LONG_MS / 2 };
  await place.apply(scripts);
  await follow(cluster, await place.apply(...before), options);
  await prepare?.(place);
  const subjects = await place.apply(...objects);
  if (waits) {
    for (const end = Date.now() + options.deadlineMs; Date.now() < end; await sleep(1000)) {
      const [{ diagnosis }] = await examine(cluster, subjects, { ...options, logs: false });
      if (diagnosis?.message.match(waits[2])) break;
    }
    return follow(cluster, subjects, { ...options, deadlineMs: 20_000 });
  }
  let acting;
  const progress = (text) => {
    if (once?.test(text)) acting ??= meanwhile(place);
  };
  const verdicts = await follow(cluster, subjects, { ...options, progress });
  await soak(cluster, subjects, verdicts, { ...options, soakMs });
  if (once) await (acting ?? Promise.reject(new Error(`progress never showed ${once}`)));
  return verdicts;
}

withCluster('scenarios', () => {
  const runs = new Map();
  const skips = ({ simulated }) => simulated && sandbox.cluster !== 'simulated';
  let cluster;
  // They mostly wait, some for the whole grace, so all begin at once.
  beforeAll(async () => {
    cluster = await connect({ warn() {} });
    for (const scenario of [...Object.values(FAILURES), ...Object.values(HICCUPS)].filter((one) => !skips(one))) {
      runs.set(scenario, play(cluster, scenario));
      runs.get(scenario).catch(() => {});
    }
  });
  afterAll(() => cluster.close());

  test(
    'a change that is not admitted fails before any pod, and a crash is undone',
    async () => {
      const repo = await release([scripts, workload(service('none'))]);
      expect((await shipJson(repo)).outcome).toBe('deployed');
      const moved = workload(service('none'), { name: 'other' });
      await repo.change([scripts, { ...moved, metadata: { name: 'api' } }]);
      expect(await shipJson(repo)).toMatchObject({
        exitCode: 1,
        failure: { stage: 'admitted', object: 'Deployment/api', message: matching(/selector.*immutable/s) },
      });
      await repo.change([scripts, workload(service('oom'))]);
      expect(await shipJson(repo)).toMatchObject({ exitCode: 3, failure: { stage: 'started', reason: 'OOMKilled' } });
    },
    LONG_MS,
  );

  test.for(Object.keys(FAILURES))('%s fails with its stage and reason', { timeout: LONG_MS }, async (name) => {
    const { fails, waits } = FAILURES[name];
    const [stage, reason, message, line] = fails ?? waits;
    const failure = await failureOf(runs.get(FAILURES[name]));
    expect(failure).toMatchObject({ stage, reason, message: matching(message), remedy: matching(/\w/) });
    expect(failure.message.includes('was not up within')).toBe(Boolean(waits));
    if (line) expect(failure.logs).toContain(line);
  });

  test.for(Object.keys(HICCUPS))('a release succeeds in spite of %s', { timeout: LONG_MS }, async (name, { skip }) => {
    const scenario = HICCUPS[name];
    skip(skips(scenario) ?? false, 'needs the simulated node');
    const { summary = '1/1 pod ready', stopping } = scenario;
    expect(await runs.get(scenario)).toMatchObject([{ health: 'healthy', summary, ...(stopping && { stopping }) }]);
  });
});
