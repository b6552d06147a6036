import { expect, test, vi } from 'vitest';
import { usageOf, warningsOf } from '../../../src/operations/inspect/events-and-usage.js';
import { ownersOf } from '../../../src/operations/inspect/pods.js';
import { parseLogLine } from '../../../src/operations/pods/logs.js';
import { secret, succeed, userWith } from '../../support/in-process.js';
import { deployment, fault, release, shipJson } from '../../support/releases.js';
import { kubectl, kubectlApply, withSimulatedNode } from '../../support/sandbox.js';
import { ship, startShip } from '../../support/ship.js';

vi.setConfig({ testTimeout: 180_000 });

const pod = (name, kind, owner, labels = {}, containers = []) => ({
  ...{ apiVersion: 'v1', kind: 'Pod', spec: { containers } },
  metadata: { namespace: 'shop', name, labels, ownerReferences: [{ kind, name: owner }] },
});
const ofApi = (name, containers?) => pod(name, 'ReplicaSet', 'api-5f', { 'pod-template-hash': '5f' }, containers);

test.each([
  [ofApi('a'), 'Deployment/api'],
  [pod('a', 'ReplicaSet', 'api-5f'), 'ReplicaSet/api-5f'],
  [pod('a', 'ReplicaSet', 'api-5f', { 'rollouts-pod-template-hash': '5f' }), 'Rollout/api'],
  [pod('a', 'Job', 'report-29000000'), 'CronJob/report'],
  [pod('a', 'Job', 'migrate-2'), 'Job/migrate-2'],
])('the workload of pod %#', (object, workload) => expect(ownersOf(object).at(-1)).toBe(workload));

test.each([
  ['2024-05-01T14:00:00.5+02:00  two\r', { time: '2024-05-01T12:00:00.500000000Z', text: ' two' }],
  ['2024-05-01T12:00:00Z', { time: '2024-05-01T12:00:00.000000000Z', text: '' }],
  ['unable to retrieve container logs for x', undefined],
])('the log line %j', (line, parsed) => expect(parseLogLine(line)).toEqual(parsed));

test("events are the release's own and recent, and count once for each workload and reason", () => {
  const event = (kind, name, reason, minute, count = 1) => ({
    ...{ reason, count, message: name, metadata: {}, involvedObject: { kind, name, namespace: 'shop' } },
    lastTimestamp: new Date(minute * 60_000).toISOString(),
  });
  const events = [
    ...[event('Pod', 'a', 'BackOff', 90, 2), event('Pod', 'b', 'BackOff', 95), event('Pod', 'a', 'FailedMount', 10)],
    ...[event('Pod', 'other', 'BackOff', 99), event('ReplicaSet', 'api-7c', 'FailedCreate', 80)],
  ];
  const api = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'api' };
  expect(warningsOf(events, [api], [ofApi('a'), ofApi('b')], 100 * 60_000)).toMatchObject([
    { object: 'Pod/b', reason: 'BackOff', count: 3 },
    { object: 'ReplicaSet/api-7c', reason: 'FailedCreate' },
  ]);
});

test("use is the busiest pod's, beside its request and limit", () => {
  const containers = [{ name: 'main', resources: { requests: { cpu: '100m' }, limits: { memory: '1Ki' } } }];
  const metrics = (name, cpu, memory) => ({ ...ofApi(name), containers: [{ name: 'main', usage: { cpu, memory } }] });
  const measured = [metrics('a', '20000000n', '512'), metrics('b', '5m', '768'), metrics('other', '1', '1Gi')];
  expect(usageOf(measured, [ofApi('a', containers), ofApi('b', containers)])).toEqual([
    {
      object: 'Deployment/api',
      container: 'main',
      pods: 2,
      used: { cpu: 20, memory: 768 },
      requests: { cpu: 100 },
      limits: { memory: 1024 },
    },
  ]);
});

withSimulatedNode("the release's pods", () => {
  const api = (greeting) =>
    deployment('api', {
      env: [...fault('busy').env, { name: 'GREETING', value: greeting }],
      envFrom: [{ secretRef: { name: 'outside', optional: true } }],
      ports: [{ name: 'web', containerPort: 8080 }],
    });
  const spec = { selector: { app: 'api' }, ports: [{ port: 80, targetPort: 'web' }] };
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'api' }, spec };

  test.concurrent('are followed and reached through a restart and a rollout', async ({ expect, onTestFinished }) => {
    const shop = await release([api('one'), service]);
    await succeed(shop);
    await kubectlApply([secret('outside', { WORD: 'order 2 served' }), deployment('other')], '-n', shop.namespace);
    const [logs, open] = [
      await startShip(shop, ['logs', '-f', '-o', 'json']),
      await startShip(shop, ['open', '--port=0']),
    ];
    onTestFinished(() => void [logs, open].map(({ child }) => child.kill('SIGKILL')));
    const printed = ['', ''];
    for (const [index, { child }] of [logs, open].entries())
      child.stdout.on('data', (chunk) => (printed[index] += chunk));
    const lines = () =>
      printed[0]
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    const starts = () => lines().filter(({ text }) => text === 'starting');
    const answer = async () => (await fetch(printed[1].trim())).text();
    await expect.poll(answer).toBe('one\n');
    await expect.poll(starts).toHaveLength(1);

    await kubectl('annotate', 'pods', '-l', 'app=api', 'sandbox/crash=true', '-n', shop.namespace);
    await expect.poll(starts).toHaveLength(2);
    expect((await shipJson(shop, 'logs', '--previous', '--tail=1')).lines).toMatchObject([
      { text: expect.stringMatching(/^fatal/) },
    ]);
    await shop.change([api('two'), service]);
    await succeed(shop);
    await expect.poll(answer).toBe('two\n');
    await expect.poll(starts).toHaveLength(3);
    expect(new Set(lines().map(({ pod, time }) => pod + time)).size).toBe(lines().length);
    expect(lines().filter(({ pod, text }) => !pod.startsWith('api-') || text.includes('order 2 served'))).toEqual([]);
    expect(lines().map(({ text }) => text)).toContain('INFO ***');
    open.child.kill('SIGINT');
    expect((await open.result).exitCode).toBe(0);
  });

  test.concurrent('run a command, with its input, output and exit code', async () => {
    const shop = await release([api('one'), deployment('db')]);
    await succeed(shop);
    const exec = (command, options = {}) => ship(shop, ['exec', 'deploy/api', '--', ...command], options);
    const input = 'line\n'.repeat(100_000);
    expect(await exec(['cat'], { input })).toMatchObject({ exitCode: 0, stdout: input });
    expect(await exec(['cat', '/no/file', '-n'])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/^cat: /),
    });
    expect(await ship(shop, ['exec', '--', 'true'])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('several'),
    });
    const reader = [{ apiGroups: ['', 'apps'], resources: ['pods', 'deployments'], verbs: ['get', 'list'] }];
    const refused = await exec(['true'], { env: { KUBECONFIG: await userWith(shop.namespace, reader) } });
    expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('pods/exec') });
  });
});
