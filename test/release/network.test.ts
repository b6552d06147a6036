import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { startSandbox } from '../../sandbox/sandbox.js';
import { startFaultProxy } from '../support/fault-proxy.js';
import { configMap, deployment, fault, JSON_OUTPUT, release } from '../support/releases.js';
import { scratch, withCluster, withProgram } from '../support/sandbox.js';
import { ship, startShip } from '../support/ship.js';
import { nextRelease, roughen, service, wholeRelease } from './releases.js';

withCluster('the outcome is the same', () => {
  it.concurrent.for([1, 2, 3, 4, 5, 6])(
    'when requests are dropped, delayed and refused (seed %i)',
    { timeout: 240_000 },
    async (seed, test) => {
      const [app, proxy] = await Promise.all([service(), startFaultProxy({ http2: seed % 2 === 1 })]);
      test.onTestFinished(() => proxy.close());
      const met = roughen(proxy, seed);
      const run = async () => (await ship(app, JSON_OUTPUT, { env: { KUBECONFIG: proxy.kubeconfig } })).json;

      const good = await nextRelease(app, 1);
      expect(await run()).toMatchObject({ outcome: 'deployed', release: 1 });
      await nextRelease(app, 2, 'crash');
      expect(await run()).toMatchObject({ outcome: 'undone', release: 2, failure: { reason: 'CrashLoopBackOff' } });
      expect((await wholeRelease(app)).source).toBe(good);
      expect(met.faults).toBeGreaterThan(3);
    },
  );

  it.concurrent('when the token expires midway', async (test) => {
    const [shop, proxy] = await Promise.all([release([configMap('settings')]), startFaultProxy()]);
    test.onTestFinished(() => proxy.close());
    const logins = join(scratch(), 'logins');
    appendFileSync(logins, '');
    const config = JSON.parse(readFileSync(proxy.kubeconfig, 'utf8'));
    const apiVersion = 'client.authentication.k8s.io/v1';
    const credential = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: config.users[0].user });
    config.users[0].user = {
      exec: { apiVersion, command: 'sh', args: ['-c', 'echo >> "$0"; echo "$1"', logins, credential] },
    };
    writeFileSync(proxy.kubeconfig, JSON.stringify(config));
    const loginCount = () => readFileSync(logins).length;
    proxy.intercept(({ write, path }) =>
      write && path.endsWith('/settings') && loginCount() < 2 ? { refuse: 401 } : undefined,
    );

    expect((await ship(shop, JSON_OUTPUT, { env: { KUBECONFIG: proxy.kubeconfig } })).json.outcome).toBe('deployed');
    expect(loginCount()).toBe(2);
  });
});

withProgram('kube-apiserver', 'etcd')('a restart of the API server', () => {
  it('in the middle of a rollout does not change its outcome', { timeout: 240_000 }, async (test) => {
    const own = await startSandbox('own');
    test.onTestFinished(() => own.close());
    const shop = await release(
      [deployment('api', { ...fault('slow'), readinessProbe: { tcpSocket: { port: 8080 } } })],
      { deadline: '3m' },
    );
    const { result, printed } = await startShip(shop, JSON_OUTPUT, { env: { KUBECONFIG: own.facts.kubeconfig } });
    await printed(/^apply +done/m);
    await own.restartApiServer();
    expect((await result).json).toMatchObject({ outcome: 'deployed', release: 1 });
  });
});
