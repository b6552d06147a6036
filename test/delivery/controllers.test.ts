import { describe, it } from 'vitest';
import { referenceOf } from '../../src/image/image.js';
import { CONFIG_MAP, changeSource, DEPLOYMENT } from '../support/app.js';
import { argoSpec, gitOpsService } from '../support/controllers/service.js';
import { changesOf, JSON_OUTPUT, shipJson } from '../support/releases.js';
import { exhaustive, withSimulatedNode } from '../support/sandbox.js';
import { startShip } from '../support/ship.js';

const imageOf = ({ images: [image] }) => referenceOf(image);

// Each waits for health in its own way, and so is still busy with a broken release when ship has its verdict.
const WAITING = {
  argocd: () => ({ hooked: true }),
  flux: ({ namespace }) => ({ spec: { path: 'deploy', targetNamespace: namespace, wait: true, timeout: '8s' } }),
};

/** A service whose first release is up. */
async function released(delivery, test, options = {}) {
  const service = await gitOpsService(delivery, test, options);
  const first = await shipJson(service);
  test.expect(first, first.stderr).toMatchObject({ exitCode: 0, outcome: 'deployed' });
  return Object.assign(service, { good: imageOf(first) });
}

/** Starts a release while the controller is paused. Resolves once it is pushed, and ship waits. */
async function held(service) {
  service.controller.pause();
  const run = await startShip(service, JSON_OUTPUT);
  await run.printed(/waiting for (Argo CD|Flux) to apply/);
  return run;
}

withSimulatedNode('delivery through a stand-in controller', () => {
  describe.concurrent.for(['argocd', 'flux'])('%s', (delivery) => {
    it('exits 0 only once its own pods serve, however healthy the commit before; a broken ConfigMap exits 4', async (test) => {
      const { expect } = test;
      const service = await released(delivery, test);
      await changeSource(service);
      const run = await held(service);
      // The controller will never see ship's own commit, only one on top of it.
      const colleague = await service.clone();
      await colleague.publish('Add notes', { 'NOTES.md': 'notes' });
      expect(await service.serving()).toEqual([service.good]);
      expect(run.child.exitCode).toBeNull();

      service.controller.resume();
      const { exitCode, json, stderr } = await run.result;
      expect({ exitCode, ...json }, stderr).toMatchObject({ exitCode: 0, outcome: 'deployed' });
      expect(await service.serving()).toEqual([imageOf(json)]);
      expect(changesOf(json)).toEqual(['update Deployment/greeter']);
      const { managedFields } = (await service.deployment()).metadata;
      expect(managedFields.map(({ manager }) => manager)).not.toContain('ship');

      await service.pull();
      await service.replace(CONFIG_MAP, 'GREETING: hello', 'FAULT: crash');
      const culprit = (await service.publish('Tune the configuration')).slice(0, 12);
      const broken = await shipJson(service);
      expect(broken, broken.stderr).toMatchObject({ exitCode: 4, outcome: 'stuck', failure: { reason: 'CrashLoopBackOff' } });
      expect(broken.undo.left).toEqual([
        expect.objectContaining({
          reason: 'StillInGit',
          message: expect.stringMatching(`ConfigMap/greeter changed with:\n  ${culprit} Tune the configuration\n`),
          remedy: expect.stringMatching(`git revert ${culprit}$`),
        }),
      ]);
      expect((await service.pushedSubjects())[0]).toMatch(/^Revert greeter/);
    });

    it('exits 3 on a broken image with the revert synced, though the controller still waits for it', async (test) => {
      const { expect } = test;
      const service = await gitOpsService(delivery, test, { controller: WAITING[delivery] });
      const first = await shipJson(service);
      expect(first, first.stderr).toMatchObject({ exitCode: 0, outcome: 'deployed' });
      await service.faultyImage('crash');

      const result = await shipJson(service);
      expect(result, result.stderr).toMatchObject({
        exitCode: 3,
        outcome: 'undone',
        failure: { step: 'rollout', reason: 'CrashLoopBackOff', logs: expect.arrayContaining(['fatal: cannot open the database']) },
      });
      expect((await service.pushedSubjects())[0]).toMatch(/^Revert greeter/);
      await expect.poll(service.controller.applied).toBe(await service.tip());
      expect((await service.deployment()).spec.template.spec.containers[0].image).toBe(imageOf(first));
      expect(await service.serving()).toEqual([imageOf(first)]);
    });
  });
});
