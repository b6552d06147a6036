import { expect, it } from 'vitest';
import { DEPLOYMENT } from '../support/app.js';
import { shipJson } from '../support/releases.js';
import { kubectl, kubectlApply, kubectlGet, sandbox, withRealNode } from '../support/sandbox.js';
import { nextRelease, service } from './releases.js';

withRealNode('a client in the cluster', () => {
  it('sees no failed request through a good release, a bad one and its undo', { timeout: 240_000 }, async (test) => {
    const app = await service();
    const { namespace } = app;
    await app.replace(DEPLOYMENT, '[sleep, "1"]', '[sleep, "5"]');
    await nextRelease(app, 1);
    expect((await shipJson(app)).outcome).toBe('deployed');

    const { clusterIP } = (await kubectlGet('service/greeter', '--namespace', namespace)).spec;
    // The node's own rules for a new Service follow its endpoints by a moment.
    const call = `wget -q -O - http://${clusterIP}/`;
    const loop = `sleep 2; for i in $(seq 4000); do ${call} || echo FAILED; usleep 30000; done`;
    const spec = {
      restartPolicy: 'Never',
      terminationGracePeriodSeconds: 1,
      containers: [{ name: 'client', image: sandbox.base, command: ['sh', '-c', loop] }],
    };
    await kubectlApply([{ apiVersion: 'v1', kind: 'Pod', metadata: { namespace, name: 'client' }, spec }]);
    const answers = async () => (await kubectl('logs', 'client', '--namespace', namespace).catch(() => '')).split('\n');
    await expect.poll(answers).toContain('hello 1');

    await nextRelease(app, 2);
    expect((await shipJson(app)).outcome).toBe('deployed');
    await nextRelease(app, 3, 'crash');
    expect((await shipJson(app)).outcome).toBe('undone');
    const pods = async () =>
      (await kubectlGet('pods', '--selector=app=greeter', '--namespace', namespace)).items.length;
    await expect.poll(pods).toBe(3);

    const seen = await answers();
    expect([...new Set(seen)].sort()).toEqual(['hello 1', 'hello 2']);
    await test.annotate(`${seen.length} requests`);
  });
});
