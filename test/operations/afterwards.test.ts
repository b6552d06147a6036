import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { failedResult } from '../../src/operations/result.js';
import { runWhenSteps } from '../../src/operations/when-steps.js';
import { notificationText, notify } from '../../src/report/notify.js';
import { serve } from '../image/fixture.js';
import { run, settingOf } from '../support/in-process.js';
import { configMap, release, statusOf } from '../support/releases.js';
import { withCluster } from '../support/sandbox.js';

const undone = {
  ...failedResult({ reason: 'Crash', message: '<!channel> crashed' }, 'live'),
  outcome: 'undone' as const,
};
const deployed = { ...undone, outcome: 'deployed' as const, failure: undefined };

const withSteps = (...steps) =>
  release([configMap('settings')], {
    pipeline: './steps.yaml',
    files: { 'steps.yaml': JSON.stringify({ extends: 'default', steps }) },
  });

test('a step with when runs on its outcomes, and cannot hide a failure', async () => {
  const shop = await withSteps(
    { name: 'fails', when: ['undone', 'deployed'], run: ['false'] },
    { name: 'tells', when: 'undone', run: ['sh', '-c', 'echo $SHIP_OUTCOME $SHIP_REASON $(cat $SHIP_REPORT) >told'] },
  );
  const setting = await settingOf(shop, {});
  const after = (result, dryRun = false) =>
    runWhenSteps(setting, result, { dryRun, emit() {}, document: () => 'report' });

  expect(await after(undone)).toMatchObject({ ...undone, steps: [{ status: 'failed' }, { status: 'done' }] });
  expect(readFileSync(shop.path('told'), 'utf8')).toBe('undone Crash report\n');
  expect(await after(deployed)).toMatchObject({ outcome: 'failed', final: 'deployed', steps: [{ name: 'fails' }] });
  expect(await after(deployed, true)).toMatchObject({ steps: [{ status: 'planned' }, { status: 'planned' }] });
});

withCluster('an optional step', () => {
  test('that fails is a warning', async () => {
    const result = await run(await withSteps({ name: 'warm', after: 'apply', run: ['false'], optional: true }));
    expect(result).toMatchObject({ outcome: 'deployed', warnings: [expect.stringContaining('warm failed')] });
    expect(statusOf(result, 'warm')).toBe('failed');
  });
});

test('each address gets its outcomes in its format, and a failure is a warning', async () => {
  const got = {};
  const host = await serve(async (incoming, response) => {
    got[incoming.url] = JSON.parse(await text(incoming));
    response.writeHead(incoming.url === '/gone' ? 404 : 200).end();
  });
  const to = (path, more = {}) => ({ url: `http://${host}/${path}`, format: 'json' as const, on: ['undone'], ...more });
  const targets = [
    to('json'),
    to('slack', { format: 'slack' }),
    to('gone'),
    to('quiet', { on: ['stuck'] }),
    to('', { url: '' }),
  ];
  expect(await notify('shop', undone, targets)).toEqual([
    `a notification was not sent: ${host} answered 404`,
    'a notification was not sent: its url is empty',
  ]);
  expect(got).toEqual({
    '/json': expect.objectContaining({ project: 'shop', outcome: 'undone', failure: undone.failure }),
    '/slack': { text: 'shop in live: Failed; the release was undone.\n&lt;!channel&gt; crashed' },
    '/gone': expect.anything(),
  });
});

test('the text lists the releases that changed, the failed one first', () => {
  const releases = [
    { name: 'db', outcome: 'unchanged' as const },
    { name: 'web', outcome: 'skipped' as const },
    { ...undone, name: 'api', cluster: 'eu' },
  ];
  expect(
    notificationText('shop', { ...undone, releases })
      .split('\n')
      .slice(2),
  ).toEqual(['api in eu: undone', 'web: skipped', '1 unchanged']);
});
