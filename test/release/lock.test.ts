import { writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { startFaultProxy } from '../support/fault-proxy.js';
import { configMap, JSON_OUTPUT, release, shipJson } from '../support/releases.js';
import { createNamespace, kubectl, kubectlApply, withCluster } from '../support/sandbox.js';
import { ship, startShip } from '../support/ship.js';
import { nextRelease, service, wholeRelease } from './releases.js';

const microTime = (ms) => new Date(ms).toISOString().replace('Z', '000Z');

/** A release that waits after its apply, for as long as the variable HOLD says. */
function holding(more = {}) {
  const steps = [{ name: 'hold', after: 'apply', run: ['sh', '-c', 'echo holding; sleep $HOLD'], ...more }];
  return release([configMap('settings')], {
    pipeline: 'own.yaml',
    files: { 'own.yaml': stringify({ extends: 'default', steps }) },
  });
}

withCluster('the lock', () => {
  it('lets eight runs of different commits, started at once, end with the newest', { timeout: 300_000 }, async () => {
    const app = await service();
    const clones = [];
    let newest;
    for (let version = 1; version <= 8; version++) {
      newest = await nextRelease(app, version);
      clones.push(await app.clone({ depth: 1 }));
    }
    const results = await Promise.all([2, 0, 5, 1, 7, 3, 6, 4].map((index) => shipJson(clones[index])));
    for (const { exitCode, outcome, stderr } of results)
      expect([exitCode, outcome], stderr).toEqual([0, expect.stringMatching(/deployed|superseded/)]);

    const deployed = results.filter(({ outcome }) => outcome === 'deployed').sort((a, b) => a.release - b.release);
    expect(await wholeRelease(app)).toMatchObject({ source: newest, number: deployed.length });
    expect(deployed.map(({ release }) => release)).toEqual(deployed.map((_, index) => index + 1));
    const oldestFirst = (await app.remoteGit('rev-list', '--reverse', 'main')).split('\n');
    const sources = deployed.map(({ source }) => source);
    expect(sources).toEqual(oldestFirst.filter((sha) => sources.includes(sha)));
  });

  it.concurrent('is waited for, by name, until a lost runner’s lease runs out', async () => {
    const namespace = await createNamespace('lock');
    const shop = await release([configMap('settings')], { namespace });
    const lease = (renewed) => {
      const metadata = { namespace, name: 'ship.shop', annotations: { 'ship/holder': 'ci@elsewhere' } };
      const spec = { holderIdentity: 'another-machine:1:a', leaseDurationSeconds: 15, renewTime: microTime(renewed) };
      return kubectlApply([{ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec }]);
    };
    await lease(Date.now() + 60_000);
    const { result, printed } = await startShip(shop, JSON_OUTPUT);
    await printed(/waiting for the lock, held by ci@elsewhere/);
    await expect(shop.get('configmap/settings')).rejects.toThrow('NotFound');
    await lease(Date.now() - 14_000);
    expect((await result).json.outcome).toBe('deployed');
  });

  it.concurrent('once lost, stops every write', async (test) => {
    const [shop, proxy] = await Promise.all([holding(), startFaultProxy()]);
    test.onTestFinished(() => proxy.close());
    const { result, printed } = await startShip(shop, JSON_OUTPUT, {
      env: { HOLD: '60', KUBECONFIG: proxy.kubeconfig },
    });
    await printed(/\| holding/);
    const before = proxy.writes().length;
    await kubectl(
      'patch',
      'lease/ship.shop',
      '--namespace',
      shop.namespace,
      '--type=merge',
      '--patch={"spec":{"holderIdentity":"other"}}',
    );
    expect(await result).toMatchObject({ exitCode: 4, json: { failure: { reason: 'LockLost' } } });
    expect(
      proxy
        .writes()
        .slice(before)
        .filter(({ path }) => !path.includes('/leases/')),
    ).toEqual([]);
    expect((await shop.get('lease/ship.shop')).spec.holderIdentity).toBe('other');
  });

  it.concurrent('is kept through the undo where SIGTERM follows SIGINT, as in a cancelled GitHub job', async () => {
    const shop = await holding({ undo: ['sh', '-c', 'echo undoing; until [ -e .git/go ]; do sleep 0.1; done'] });
    const { child, result, printed } = await startShip(shop, JSON_OUTPUT, { env: { HOLD: '60' } });
    await printed(/\| holding/);
    child.kill('SIGINT');
    await printed(/\| undoing/);
    // Sooner, it would pass for the echo of the first.
    await setTimeout(400);
    child.kill('SIGTERM');
    writeFileSync(shop.path('.git/go'), '');
    expect(await result).toMatchObject({ exitCode: 3, json: { outcome: 'undone' } });
  });

  it.concurrent('is left, with the record, by a second signal, and the next run undoes the user’s steps too', async () => {
    const shop = await holding({ undo: ['sh', '-c', 'echo undoing; sleep $HOLD; echo undone > .git/notes'] });
    const { child, result, printed } = await startShip(shop, JSON_OUTPUT, { env: { HOLD: '60' } });
    await printed(/\| holding/);
    child.kill('SIGINT');
    await printed(/\| undoing/);
    const again = setInterval(() => child.kill('SIGINT'), 300);
    expect(await result.finally(() => clearInterval(again))).toMatchObject({ exitCode: 4, json: { outcome: 'stuck' } });

    expect((await ship(shop, JSON_OUTPUT, { env: { HOLD: '0' } })).json).toMatchObject({
      outcome: 'deployed',
      release: 2,
    });
    expect(await shop.read('.git/notes')).toBe('undone\n');
    expect(await shop.history()).toMatchObject([{ status: 'undone' }, { status: 'deployed' }]);
  });
});
