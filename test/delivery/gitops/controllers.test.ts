import { describe, it } from 'vitest';
import { CONFIG_MAP, changeSource, DEPLOYMENT } from '../../support/app.js';
import { gitOpsService } from '../../support/controllers/service.js';
import { changesOf, statusOf } from '../../support/releases.js';
import { exhaustive, withSimulatedNode } from '../../support/sandbox.js';
import { DEPLOYED, ends, held, imageOf, released } from './runs.js';

// Each waits for health in its own way, and so is still busy with a broken release when ship has its verdict.
const WAITING = {
  argocd: () => ({ hooked: true }),
  flux: ({ namespace }) => ({ spec: { path: 'deploy', targetNamespace: namespace, wait: true, timeout: '2s' } }),
};
const STUCK = { exitCode: 4, outcome: 'stuck' };
const stillInGit = ({ expect }, commit) => ({
  left: [
    expect.objectContaining({ reason: 'StillInGit', remedy: expect.stringMatching(`revert ${commit.slice(0, 12)}$`) }),
  ],
});

withSimulatedNode('delivery through a stand-in controller', () => {
  describe.each(['argocd', 'flux'])('%s', (delivery) => {
    const rarely = it.runIf(exhaustive);

    it.concurrent.runIf(exhaustive || delivery === 'argocd')(
      'believes no health of the commit before; a ConfigMap that the user broke exits 4',
      async (test) => {
        const { expect } = test;
        const service = await gitOpsService(delivery, test);
        await expect.poll(service.controller.applied).toBe(await service.tip());
        await expect.poll(service.serving).toHaveLength(1);
        const run = await held(service, service);
        // The controller will never see ship's own commit, only one on top of it.
        await (await service.clone()).publish('Add notes', { 'NOTES.md': 'notes' });
        expect(run.child.exitCode).toBeNull();

        service.controller.resume();
        const { exitCode, json, stderr } = await run.result;
        expect({ exitCode, ...json }, stderr).toMatchObject(DEPLOYED);
        expect(await service.serving()).toEqual([imageOf(json)]);
        expect(changesOf(json)).toEqual(['update Deployment/greeter']);
        const { managedFields } = (await service.deployment()).metadata;
        expect(managedFields.map(({ manager }) => manager)).not.toContain('ship');

        await service.pull();
        await service.replace(CONFIG_MAP, 'GREETING: hello', 'FAULT: crash');
        const culprit = await service.publish('Tune the configuration');
        const failure = { reason: 'CrashLoopBackOff' };
        const { undo } = await ends(test, { ...STUCK, failure, undo: stillInGit(test, culprit) }, service);
        expect(undo.left[0].message).toContain(`ConfigMap/greeter changed with:\n  ${culprit.slice(0, 12)} Tune the`);
        expect((await service.pushedSubjects())[0]).toMatch(/^Revert greeter/);
      },
    );

    it.concurrent.runIf(exhaustive || delivery === 'flux')(
      'exits 3 on a broken image with the revert synced, though the controller still waits for it',
      async (test) => {
        const { expect } = test;
        const service = await released(delivery, test, { controller: WAITING[delivery] });
        await service.faultyImage('crash');
        const logs = expect.arrayContaining(['fatal: cannot open the database']);
        const failure = { step: 'rollout', reason: 'CrashLoopBackOff', logs };
        await ends(test, { exitCode: 3, outcome: 'undone', failure }, service);
        expect((await service.deployment()).spec.template.spec.containers[0].image).toBe(service.good);
        expect(await service.serving()).toEqual([service.good]);
        expect((await service.pushedSubjects())[0]).toMatch(/^Revert greeter/);
        await expect.poll(service.controller.applied).toBe(await service.tip());
      },
    );

    it.runIf(exhaustive || delivery === 'flux')('steps aside for a newer release of the same service', async (test) => {
      const service = await gitOpsService(delivery, test);
      const older = await held(service, service);
      const colleague = await service.clone();
      await changeSource(colleague);
      const newer = await held(service, colleague);
      service.controller.resume();

      const [first, second] = await Promise.all([older.result, newer.result]);
      test.expect([first.json.outcome, second.json.outcome], first.stderr).toEqual(['superseded', 'deployed']);
      test.expect(await service.serving()).toEqual([imageOf(second.json)]);
      test.expect(await service.tip()).toBe(second.json.commit);
    });

    rarely('changes nothing the second time, and still proves the pods', async (test) => {
      const service = await released(delivery, test);
      const [tip, { metadata }] = await Promise.all([service.tip(), service.deployment()]);
      const again = await ends(test, { exitCode: 0, outcome: 'unchanged', changes: [] }, service);
      test
        .expect(['commit', 'rollout', 'verify'].map((name) => statusOf(again, name)))
        .toEqual(['skipped', 'done', 'done']);
      test
        .expect([await service.tip(), (await service.deployment()).metadata.generation])
        .toEqual([tip, metadata.generation]);

      await service.setByHand('localhost:1/other:1');
      await ends(test, { ...STUCK, failure: { reason: 'NotDelivered' } }, service);
    });

    rarely("reports the controller's sync error, and names the commit where ship had none of its own", async (test) => {
      const service = await released(delivery, test);
      await service.replace(DEPLOYMENT, 'replicas: 1', 'replicas: -1');
      const culprit = await service.publish('Scale down');
      const failure = {
        reason: delivery === 'flux' ? 'ReconciliationFailed' : 'SyncFailed',
        message: test.expect.stringContaining('spec.replicas: Invalid value: -1'),
      };
      await ends(test, { ...STUCK, failure, undo: stillInGit(test, culprit) }, service);
      test.expect(await service.tip()).toBe(culprit);
    });

    rarely('follows a commit that another job made, and says what to revert', async (test) => {
      const service = await released(delivery, test);
      await service.faultyImage('crash');
      await ends(test, { exitCode: 0 }, service, 'run', 'build');
      await ends(test, { exitCode: 1, failure: { reason: 'NotCommitted' } }, service, 'run', 'rollout', 'verify');
      const { commit } = await ends(test, { outcome: 'committed' }, service, 'run', 'commit');
      const job = await service.clone({ depth: 1 });
      const failed = { ...STUCK, failure: { reason: 'CrashLoopBackOff' }, undo: stillInGit(test, commit) };
      await ends(test, failed, job, 'run', 'rollout', 'verify');
      test.expect(await service.tip()).toBe(commit);
    });

    rarely('takes its commit back when no controller picks it up', async (test) => {
      const service = await released(delivery, test);
      service.controller.pause();
      await changeSource(service);
      await ends(test, { ...STUCK, failure: { step: 'apply', reason: 'NotSynced' } }, service, '--deadline', '2s');
      test.expect((await service.pushedSubjects())[0]).toMatch(/^Revert greeter/);
    });

    rarely('goes back with ship undo', async (test) => {
      const service = await released(delivery, test);
      await changeSource(service);
      await ends(test, DEPLOYED, service);
      await ends(test, DEPLOYED, service, 'undo');
      test.expect(await service.serving()).toEqual([service.good]);
    });
  });
});
