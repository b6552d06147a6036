import { expect, it, test } from 'vitest';
import { hasErrorLevel, Tally } from '../../../src/rollout/checks/logs/lines.js';
import { LogCursor } from '../../../src/rollout/checks/logs/reader.js';
import { shopOf } from '../../support/canary.js';
import { run, succeed } from '../../support/in-process.js';
import { exhaustive, withCluster } from '../../support/sandbox.js';

const summaryOf = ({ steps }, name) => steps.find((step) => step.name === name).summary;

test('a line is an error by its level, not by its words', () => {
  const errors = [
    '{"level":"error","msg":"no"}',
    '{"level":50,"msg":"no"}',
    '{"severity":"CRITICAL"}',
    '{"log":{"level":"ERROR"}}',
    'time=2026-01-02T03:04:05Z level=error msg="info lost"',
    'E0102 03:04:05.000006       1 main.go:7] no',
    '2026-01-02 03:04:05 ERROR [main] no INFO',
    '2026/01/02 03:04:05 [error] 7#7: no',
    '[Fri Jan 02 03:04:05 2026] [core:error] no',
    '2026-01-02T03:04:05Z\terror\tno',
    'fail: Shop.Orders[0]',
    'ERROR:root:no',
    '\u001b[31mERROR\u001b[0m no',
    'panic: runtime error',
    'Traceback (most recent call last):',
    'TypeError: no',
  ];
  const others = [
    '{"level":"info","msg":"ERROR is a word","error":null}',
    '{"level":30}',
    '{"path":"/error"}',
    'level=info msg="an ERROR was handled"',
    'I0102 03:04:05.000006       1 main.go:7] ERROR count is 0',
    'INFO retried after ERROR',
    'GET /error 200',
    'GET /ERROR_PAGE 200',
    'done with 0 errors',
  ];
  expect([...errors, ...others].filter(hasErrorLevel)).toEqual(errors);
  const tally = new Tally(undefined);
  const lines = [
    'ERROR order 1 of 9f3c-2a1b',
    '    at ERROR (main.js:1)',
    'ERROR order 22 of e7d1-0c4a',
    'INFO served',
  ];
  expect([tally.count({ lines, seconds: 1 }), tally.kinds.size]).toEqual([{ seconds: 1, lines: 3, matches: 2 }, 1]);
});

test.for([10, 5000])(
  'of a flood of lines of %i bytes a sample is read, with the time that it covers',
  async (width) => {
    let [written, most] = [1, 0];
    const line = (index) =>
      `${new Date(Math.floor(index / 100)).toISOString().slice(0, -1)}${String(index % 100).padStart(2, '0')}Z ${'x'.repeat(width)}\n`;
    const logs = async ({ lines, limitBytes }) => {
      const text = Array.from({ length: lines }, (_, index) => line(written - lines + index))
        .join('')
        .slice(0, limitBytes);
      most = Math.max(most, text.length);
      return text;
    };
    const cursor = new LogCursor({
      cluster: { logs },
      pod: { metadata: {} },
      signal: new AbortController().signal,
    } as never);
    await cursor.next();
    written = 1_000_000;
    const { lines, seconds } = await cursor.next();
    expect(most).toBeLessThanOrEqual(256_000);
    expect(new Set(lines.map(({ length }) => length))).toEqual(new Set([width]));
    expect(seconds).toBeLessThanOrEqual(0.005);
  },
);

withCluster('the check logs, without a canary', () => {
  it.concurrent.runIf(exhaustive)('undoes a release whose pods log more errors than the old ones did', async () => {
    const shop = await shopOf({ verify: [{ logs: { match: 'ERROR|panic' } }] });
    expect((await succeed(shop)).warnings).toEqual([]);
    await shop.next({ fault: 'errors' });
    expect(await run(shop)).toMatchObject({
      outcome: 'undone',
      failure: {
        step: 'verify',
        reason: 'MoreErrors',
        object: 'Deployment/shop',
        logs: [expect.stringContaining('upstream timed out')],
      },
    });
    expect((await shop.get('configmap/shop')).data).toEqual({ FAULT: 'busy' });
  });

  it.concurrent.runIf(exhaustive)('passes an equal release, and warns of one with too little traffic', async () => {
    const shop = await shopOf({ verify: [{ logs: {} }] });
    await succeed(shop);
    await shop.next({ version: 2 });
    const equal = await succeed(shop);
    expect([equal.warnings, summaryOf(equal, 'verify')]).toEqual([[], '1 check passed']);
    await shop.next({ fault: 'none' });
    const quiet = await succeed(shop);
    expect(quiet.warnings).toEqual([expect.stringContaining('too little traffic to tell')]);
    expect(summaryOf(quiet, 'verify')).toBe('1 check could not be made');
  });
});
