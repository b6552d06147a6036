import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { stringify } from 'yaml';
import { checkSchema } from '../../../src/config/check-schema.js';
import { runChecks } from '../../../src/rollout/checks/checks.js';
import { objectsOf, shopOf } from '../../support/canary.js';
import { run, succeed } from '../../support/in-process.js';
import { deployment, statusOf } from '../../support/releases.js';
import {
  createNamespace,
  exhaustive,
  kubectl,
  kubectlApply,
  kubectlGet,
  scratch,
  withProgram,
  withSimulatedNode,
} from '../../support/sandbox.js';
import { start } from '../../support/servers.js';

const summaryOf = ({ steps }, name) => steps.find((step) => step.name === name).summary;

withProgram('prometheus')('the check prometheus, against a real server', () => {
  let metrics = async () => 'errors{pod="a.1"} 0.5\nerrors{pod="ax1"} 9\nerrors{pod="b"} 0\n';
  let [server, exporter, port, closed] = [];

  beforeAll(async () => {
    exporter = await start(createServer(async (_request, response) => response.end(await metrics().catch(() => ''))));
    const spare = await Promise.all([start(createServer()), start(createServer())]);
    for (const one of spare) one.stop();
    [port, closed] = spare.map((one) => one.port);
    const dir = scratch();
    const job = {
      job_name: 'pods',
      scrape_interval: '1s',
      static_configs: [{ targets: [`127.0.0.1:${exporter.port}`] }],
    };
    writeFileSync(join(dir, 'prometheus.yml'), stringify({ scrape_configs: [job] }));
    server = execa('prometheus', [`--web.listen-address=127.0.0.1:${port}`], { cwd: dir, reject: false });
    const scraped = () =>
      fetch(`http://127.0.0.1:${port}/api/v1/query?query=errors`).then((answer) => answer.text(), String);
    await vi.waitUntil(async () => (await scraped()).includes('ax1'), { timeout: 60_000, interval: 200 });
  });
  afterAll(() => {
    server?.kill();
    exporter?.stop();
  });

  async function ask(prometheus, more = {}) {
    const check = checkSchema.parse({ prometheus: { url: `http://127.0.0.1:${port}`, ...prometheus }, timeout: '1s' });
    const warnings = [];
    const logger = { signal: new AbortController().signal, progress() {}, warn: (text) => warnings.push(text) };
    const passed = await runChecks([check], { ...logger, podNames: async () => ['a.1', 'b'], ...more } as never);
    return passed.length > 0 ? 'passed' : warnings.join();
  }

  it('holds each series of the pods to its bounds', async () => {
    const query = 'errors{pod=~"{pods}"}';
    expect(await ask({ query, max: 0.5 })).toBe('passed');
    await expect(ask({ query, max: 0.1 })).rejects.toThrow(/it is 0.5 for .*pod="a.1".*above the max of 0.1/);
    await expect(ask({ query: `scalar(sum(${query}))`, min: 1 })).rejects.toThrow('it is 0.5, below the min of 1');
    await expect(ask({ query: 'vector(1) / 0', max: 1 })).rejects.toThrow('it is Infinity');
  });

  it('could not tell from an empty answer, NaN or a server that is down', async () => {
    expect(await ask({ query: 'absent_metric', max: 1 })).toMatch(/could not tell, as the answer was empty/);
    expect(await ask({ query: 'vector(0) / 0', max: 1 })).toMatch(/could not tell, as the answer was NaN/);
    const down = { url: `http://127.0.0.1:${closed}`, query: 'up', max: 1 };
    expect(await ask(down)).toMatch(/could not tell/);
    await expect(ask(down, { unchecked: 'fail' })).rejects.toMatchObject({ failure: { reason: 'Unchecked' } });
  });

  it('fails a query that can never pass', async () => {
    await expect(ask({ query: 'sum(', max: 1 })).rejects.toThrow(/calls the query malformed: .*parse error/);
    await expect(ask({ query: 'errors[1m]', max: 1 })).rejects.toThrow('the query gives a matrix');
  });

  withSimulatedNode('behind a Service', () => {
    it('refuses a malformed query before any change', async () => {
      const prometheus = { url: `http://127.0.0.1:${port}`, query: 'sum(errors{pod=~"{pods}"}', max: 1 };
      const result = await run(await shopOf({ verify: [{ prometheus }] }));
      expect(result).toMatchObject({ outcome: 'failed', failure: { step: 'preflight', reason: 'InvalidQuery' } });
    });

    it.for(exhaustive ? ['canary', 'verify'] : ['canary'])(
      'stops a release in %s by the metric of its own pods',
      async (step) => {
        const monitoring = await createNamespace('monitoring');
        const spec = { selector: { app: 'prometheus' }, ports: [{ port: 9090 }] };
        const pod = { env: [{ name: 'LOOPBACK_PORT', value: String(port) }], ports: [{ containerPort: 9090 }] };
        const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'prometheus' }, spec };
        await kubectlApply([deployment('prometheus', pod), service], '--namespace', monitoring);
        await kubectl('rollout', 'status', 'deployment/prometheus', '--namespace', monitoring);

        const prometheus = {
          service: `${monitoring}/prometheus`,
          port: 9090,
          query: 'sum(errors{pod=~"{pods}"})',
          max: 0.01,
        };
        const shop = await shopOf(
          { canary: step === 'canary' ? { for: 0 } : [], verify: [{ prometheus }] },
          objectsOf({ replicas: 1 }),
        );
        metrics = async () =>
          (await kubectlGet('pods', '--namespace', shop.namespace)).items
            .map(
              ({ metadata }) =>
                `errors{pod="${metadata.name}"} ${/errors/.test(metadata.annotations.version) ? 0.5 : 0}\n`,
            )
            .join('');
        expect(summaryOf(await succeed(shop), 'verify')).toBe('1 check passed');
        await shop.next({ fault: 'errors', replicas: 1 });
        const result = await run(shop);
        expect(result).toMatchObject({ outcome: 'undone', failure: { step, reason: 'MetricOutOfBounds' } });
        expect(statusOf(result, 'apply')).toBe(step === 'canary' ? 'skipped' : 'undone');
      },
    );
  });
});
