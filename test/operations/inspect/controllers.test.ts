import { test, vi } from 'vitest';
import { gitOpsService } from '../../support/controllers/service.js';
import { shipJson } from '../../support/releases.js';
import { kubectl, withSimulatedNode } from '../../support/sandbox.js';

// It runs the program three times over.
vi.setConfig({ testTimeout: 180_000 });

withSimulatedNode('the days after, under a stand-in for Argo CD', () => {
  test('the workloads are found where it puts them, and namesakes of those in another cluster are left alone', async (context) => {
    const { expect } = context;
    const service = await gitOpsService('argocd', context);
    await expect.poll(service.serving).toHaveLength(1);
    const restarted = await shipJson(service, 'restart');
    expect(restarted, restarted.stderr).toMatchObject({ exitCode: 0, workloads: ['Deployment/greeter'] });
    expect(await shipJson(service, 'status')).toMatchObject({
      health: 'healthy',
      objects: [{ object: 'Deployment/greeter', namespace: service.namespace }],
      drift: { changes: [] },
    });

    service.controller.pause();
    const patch = JSON.stringify({ spec: { destination: { server: null, name: 'far-away' } } });
    await kubectl('patch', 'applications.argoproj.io/greeter', '-n', service.namespace, '--type=merge', '-p', patch);
    expect(await shipJson(service, 'restart')).toMatchObject({ exitCode: 1, failure: { reason: 'WorkloadsUnseen' } });
  });
});
