import { expect, it, onTestFinished } from 'vitest';
import { startFaultProxy } from '../../support/fault-proxy.js';
import { secret, service, succeed } from '../../support/in-process.js';
import { changesOf, configMap, deployment, release } from '../../support/releases.js';
import { exhaustive, withCluster } from '../../support/sandbox.js';

const PAGE = 500;
const many = (length, make) => Array.from({ length }, (_, index) => make(`n${index}`));
const objects = (each, configMaps) => [
  ...many(configMaps, configMap),
  ...many(each, (name) => secret(name, { key: `secret-of-${name}` })),
  ...many(each, (name) => ({ ...service(name), spec: { ...service(name).spec, clusterIP: 'None' } })),
  ...many(each, (name) => deployment(name, { envFrom: [{ configMapRef: { name } }] }, { replicas: 0 })),
];

withCluster('a run with no change', () => {
  it('writes only its lock, and reads by kind and page, not by object', async () => {
    const proxy = await startFaultProxy();
    onTestFinished(proxy.close);
    const isLease = ({ path }) => path.includes('/leases');
    const requestsOf = async (shop) => {
      proxy.requests.length = 0;
      const result = await succeed(shop, { kubeconfig: proxy.kubeconfig });
      return { result, all: proxy.requests.filter((request) => !isLease(request) && !request.watch) };
    };
    const unchanged = async (shop) => {
      await succeed(shop);
      const { result, all } = await requestsOf(shop);
      expect(result.outcome).toBe('unchanged');
      expect(proxy.writes().filter((request) => !isLease(request))).toEqual([]);
      expect(proxy.requests.filter(({ watch }) => watch)).toEqual([]);
      expect(all.filter(({ query }) => query.has('dryRun'))).toEqual([]);
      return all.length;
    };

    const shop = await release(objects(5, 5));
    const few = await unchanged(shop);
    const pages = exhaustive ? 10 : 2;
    const large = objects(15, (pages - 1) * PAGE + 1);
    await shop.change(large);
    expect(await unchanged(shop)).toBe(few + pages - 1);

    await shop.change(large.with(100, configMap('n100', { key: 'other' })));
    const { result, all } = await requestsOf(shop);
    expect(changesOf(result)).toEqual(['update ConfigMap/n100']);
    expect(all.filter(({ path }) => /\/n\d+$/.test(path)).map(({ write }) => write)).toEqual([false, true]);
  }, 300_000);
});
