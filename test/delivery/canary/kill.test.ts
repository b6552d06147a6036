import { expect, it } from 'vitest';
import { onWrites } from '../../model/moments.js';
import { canariesIn, HTTP, objectsOf, shopOf } from '../../support/canary.js';
import { startFaultProxy } from '../../support/fault-proxy.js';
import { succeed } from '../../support/in-process.js';
import { JSON_OUTPUT } from '../../support/releases.js';
import { exhaustive, kubectl, withCluster } from '../../support/sandbox.js';
import { ship, startShip } from '../../support/ship.js';

const CASES = exhaustive
  ? ['apply', 'helm'].flatMap((delivery) => ['none', 'crash'].map((fault) => [delivery, fault]))
  : [['apply', 'busy']];

async function expectToBeTold(shop) {
  await kubectl('rollout', 'status', 'deployment/shop-canary', '--namespace', shop.namespace);
  const lapsed = JSON.stringify({ spec: { renewTime: '2020-01-01T00:00:00.000000Z' } });
  await kubectl(
    'patch',
    `lease/${(await shop.get('leases')).items[0].metadata.name}`,
    '--type=merge',
    '--patch',
    lapsed,
    '--namespace',
    shop.namespace,
  );
  const told = /Deployment\/shop-canary.* still taking requests.*kubectl delete deployment shop-canary/;
  for (const command of ['status', 'diagnose']) {
    const { exitCode, json } = await ship(shop, [command, ...JSON_OUTPUT]);
    expect([exitCode, json.health]).toEqual([1, 'failing']);
    expect(json.objects.at(-1).warnings).toEqual([expect.stringMatching(told)]);
  }
  const { json } = await ship(shop, ['logs', ...JSON_OUTPUT]);
  expect(json.warnings).toEqual([expect.stringMatching(told)]);
  expect(json.lines.map(({ pod }) => pod)).toContainEqual(expect.stringMatching(/^shop-canary-/));
}

withCluster('after kill -9 the next run leaves no canary behind', () => {
  it.concurrent.for(CASES)('under %s, with the fault %s', { timeout: 1_800_000 }, async ([delivery, fault], test) => {
    const [shop, proxy] = await Promise.all([
      shopOf({ delivery, canary: { for: 0 }, verify: [HTTP] }, objectsOf({ replicas: 1 })),
      startFaultProxy(),
    ]);
    test.onTestFinished(proxy.close);
    const env = { KUBECONFIG: proxy.kubeconfig };
    await succeed(shop);
    let [version, good] = [1, {}];
    let meet;
    onWrites(proxy, (moment) => meet?.(moment));

    /** Kills once the API server has taken the write, and before ship hears of it. */
    async function round(isMoment) {
      await shop.next({ version: ++version, fault, replicas: 1, token: `token-${version}` });
      const { child, result } = await startShip(shop, [], { env });
      let count = 0;
      meet = ({ name }) => (isMoment(++count, name) ? { after: () => child.kill('SIGKILL') } : undefined);
      const { signal, exitCode, stderr } = await result;
      meet = undefined;
      if (signal) {
        if (!exhaustive) await expectToBeTold(shop);
        // The next release needs no canary, so only the record can tell it of this one.
        await shop.next({ ...good, replicas: 1 });
        const next = await ship(shop, JSON_OUTPUT, { env });
        expect(next.exitCode, next.stderr).toBe(0);
      } else {
        expect(exitCode, stderr).toBe(fault === 'crash' ? 3 : 0);
        if (exitCode === 0) good = { version, fault, token: `token-${version}` };
      }
      expect(canariesIn(await shop.state())).toEqual([]);
      return Boolean(signal);
    }

    if (!exhaustive)
      return expect(await round((_count, name) => /^PATCH.*deployments\/shop-canary$/.test(name))).toBe(true);
    let kills = 0;
    while (await round((count) => count === kills + 1)) kills++;
    expect(kills).toBeGreaterThan(8);
    await test.annotate(`${kills} kills`);
  });
});
