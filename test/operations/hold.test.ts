import { expect, test } from 'vitest';
import { setHold } from '../../src/operations/hold/hold.js';
import { run, settingOf, succeed } from '../support/in-process.js';
import { configMap, release, shipJson, statusOf } from '../support/releases.js';
import { withCluster } from '../support/sandbox.js';
import { program } from '../support/ship.js';

const hold = { reason: 'database upgrade', by: 'on-call', since: '2024-05-01T12:00:00Z' };
const held = {
  reason: 'Held',
  message: expect.stringContaining('on-call since 2024-05-01 12:00 UTC: database upgrade'),
};
const change = async (place, to, dryRun = false) => (await setHold(await settingOf(place, {}), to, dryRun)).outcome;

withCluster('a hold', () => {
  test.concurrent('stops deploys, also the first, and destroy, but never an undo', async () => {
    const shop = await release([configMap('settings')]);
    expect(await change(shop, hold)).toBe('held');
    expect(await run(shop, { retry: true })).toMatchObject({ failure: { step: 'preflight', ...held } });
    expect(await change(shop, undefined)).toBe('resumed');
    await succeed(shop);
    await shop.change([configMap('settings', { key: 'next' })]);
    expect(await change(shop, hold, true)).toBe('planned');
    await succeed(shop);

    await change(shop, hold);
    expect(await run(shop, { dryRun: true })).toMatchObject({
      outcome: 'planned',
      warnings: [held.message, held.message],
    });
    expect(await shipJson(shop, 'rollback')).toMatchObject({ exitCode: 0, restores: 1 });
    expect(await shipJson(shop, 'destroy')).toMatchObject({ exitCode: 1, failure: held });
    expect(await shipJson(shop, 'status', '--all')).toMatchObject({ environments: [{ hold, behind: 1 }] });
  });

  test.concurrent('that comes after the preflight is met under the lock', async () => {
    const steps = [{ name: 'slow', before: 'bump', run: [process.execPath, await program(), 'hold', '--reason=late'] }];
    const files = { 'steps.yaml': JSON.stringify({ extends: 'default', steps }) };
    const result = await run(await release([configMap('settings')], { pipeline: './steps.yaml', files }));
    expect(result).toMatchObject({ failure: { step: 'bump', reason: 'Held' } });
    expect(statusOf(result, 'apply')).toBe('skipped');
  });
});

test.concurrent('where Git is the record, a hold reaches every clone and is on no branch', async () => {
  const shop = await release([configMap('settings')], { delivery: 'none', git: {} });
  const branches = await shop.remoteGit('branch', '--verbose');
  expect([await change(shop, hold), await change(shop, hold)]).toEqual(['held', 'unchanged']);
  const ci = await shop.clone({ depth: 1 });
  expect(await run(ci)).toMatchObject({ failure: held });
  expect(await shop.remoteGit('branch', '--verbose')).toBe(branches);
  expect([await change(ci, undefined), await change(shop, undefined)]).toEqual(['resumed', 'unchanged']);
  await succeed(ci);
});
