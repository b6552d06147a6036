import { it } from 'vitest';
import { onWrites } from '../../model/moments.js';
import { startFaultProxy } from '../../support/fault-proxy.js';
import { shipJson, statusOf } from '../../support/releases.js';
import { exhaustive, kubectlGet, withSimulatedNode } from '../../support/sandbox.js';
import { startShip } from '../../support/ship.js';
import { outcomesOf, system, withContexts } from '../../support/system.js';

const canary = { for: 0 };
const TWO = { db: {}, web: { needs: ['db'] } };

async function canariesOf({ namespaces }) {
  const lists = namespaces.map((one) =>
    kubectlGet('deployments,configmaps,pods', '--namespace', one, '--selector', 'ship/canary'),
  );
  return (await Promise.all(lists)).flatMap(({ items }) => items.map(({ metadata }) => metadata.name));
}

/** The Deployments that were applied since the last call, as `NAMESPACE/NAME`. */
const appliedThrough = ({ requests }) =>
  requests
    .splice(0)
    .filter(({ write, method, path }) => write && method === 'PATCH' && /deployments\/[^/]+$/.test(path))
    .map(({ path }) => path.replace(/.*namespaces\/|deployments\//g, ''));

withSimulatedNode('canaries in several releases', () => {
  it.concurrent('undo the earlier releases when the last one fails, and its own pods are not touched', async (test) => {
    const { expect } = test;
    const [shop, proxy] = await Promise.all([
      system({ releases: { ...TWO, cache: {} }, helm: ['db'], git: {}, canary }),
      startFaultProxy(),
    ]);
    test.onTestFinished(proxy.close);
    expect(await shop.ship()).toMatchObject({ exitCode: 0 });
    await shop.change({ db: 2, web: [2, 'crash'] });
    const source = await shop.head();

    const failed = await shipJson(shop, '--kubeconfig', proxy.kubeconfig);
    expect(failed, failed.stderr).toMatchObject({ exitCode: 3, failure: { release: 'web', step: 'canary' } });
    expect(outcomesOf(failed)).toEqual({ db: 'undone', web: 'undone', cache: 'unchanged' });
    expect(appliedThrough(proxy).map((name) => name.split('/')[1])).toEqual(['db-canary', 'db', 'web-canary', 'db']);
    expect(await shop.versions()).toEqual({ db: 1, web: 1, cache: 1 });
    expect(await shop.remoteGit('diff', source, 'main')).toBe('');
    expect(await canariesOf(shop)).toEqual([]);
  });

  it.concurrent.runIf(exhaustive)(
    'run in each cluster of a wave, and one that fails undoes the wave before',
    async (test) => {
      const { expect } = test;
      const [shop, proxy] = await Promise.all([
        system({
          ...{ releases: { web: {} }, clusters: ['eu', ['us', 'crash']], git: {}, canary },
          variables: { CLUSTER: '{cluster}' },
        }),
        startFaultProxy(),
      ]);
      test.onTestFinished(proxy.close);
      const run = () => shipJson(shop, '--kubeconfig', withContexts(shop.contexts, proxy.kubeconfig));
      const everywhere = (value) => Object.fromEntries(shop.contexts.map((one) => [`web in ${one}`, value]));
      expect(await shop.ship()).toMatchObject({ exitCode: 0 });

      await shop.change({ web: 2 });
      const passed = await run();
      expect(outcomesOf(passed), passed.stderr).toEqual(everywhere('deployed'));
      expect(passed.releases.map((one) => statusOf(one, 'canary'))).toEqual(['done', 'done', 'done']);
      const applied = appliedThrough(proxy);
      expect(applied.slice(0, 2)).toEqual([`${shop.namespace}/web-canary`, `${shop.namespace}/web`]);
      for (const namespace of shop.namespaces)
        expect(applied.filter((one) => one.startsWith(namespace))).toEqual([
          `${namespace}/web-canary`,
          `${namespace}/web`,
        ]);
      expect(await canariesOf(shop)).toEqual([]);

      // The cluster's name is the fault, so the release fails in just one.
      await shop.change({ web: [3, '${CLUSTER}'] });
      const source = await shop.head();
      const failed = await run();
      expect(failed, failed.stderr).toMatchObject({ exitCode: 3, failure: { cluster: 'crash', step: 'canary' } });
      expect(outcomesOf(failed)).toEqual(everywhere('undone'));
      expect(appliedThrough(proxy)).not.toContain(`${shop.namespaces[2]}/web`);
      expect(await shop.versions()).toEqual(everywhere(2));
      expect(await shop.remoteGit('diff', source, 'main')).toBe('');
      expect(await canariesOf(shop)).toEqual([]);
    },
  );

  it.concurrent.runIf(exhaustive)('are removed after a kill, by a run for another release too', async (test) => {
    const { expect } = test;
    const [shop, proxy] = await Promise.all([system({ releases: TWO, git: {}, canary }), startFaultProxy()]);
    test.onTestFinished(proxy.close);
    expect(await shop.ship()).toMatchObject({ exitCode: 0 });
    await shop.change({ db: 2, web: 2 });
    const { child, result } = await startShip(shop, ['--kubeconfig', proxy.kubeconfig]);
    onWrites(proxy, ({ name }) =>
      /^PATCH.*deployments\/web-canary$/.test(name) ? { after: () => child.kill('SIGKILL') } : undefined,
    );
    expect((await result).signal).toBe('SIGKILL');
    expect(await canariesOf(shop)).toContain('web-canary');

    await shop.pull();
    const next = await shop.ship('--only', 'db');
    expect(next.exitCode, next.stderr).toBe(0);
    expect(await shop.versions()).toEqual({ db: 2, web: 1 });
    expect(await canariesOf(shop)).toEqual([]);
  });
});
