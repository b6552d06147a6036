import { it } from 'vitest';
import { parse, stringify } from 'yaml';
import { generateKeyPair } from '../../../sandbox/signing-key.js';
import { DEPLOYED, ends, imageOf } from '../../delivery/gitops/runs.js';
import { changeSource, DEPLOYMENT } from '../../support/app.js';
import { gitOpsService } from '../../support/controllers/service.js';
import { statusOf } from '../../support/releases.js';
import { exhaustive, kubectlGet, uniqueName, withSimulatedNode } from '../../support/sandbox.js';

/** The stand-in's environment under the name `controlled`, and one that ship applies itself. */
async function environments(test, { controlled, direct, more = {}, project = {}, files = {} }) {
  const service = await gitOpsService('argocd', test, { project, files: () => files });
  const config = parse(await service.read('ship.yaml'));
  const namespace = uniqueName(direct);
  config.environments = {
    [controlled]: config.environments.staging,
    [direct]: { namespace, manifests: 'direct', soak: 0 },
  };
  Object.assign(config.environments.production, more);
  const copies = ['deployment', 'config'].map(async (name) => [
    `direct/${name}.yaml`,
    await service.read(`deploy/${name}.yaml`),
  ]);
  await service.publish('Add an environment', {
    'ship.yaml': stringify(config),
    ...Object.fromEntries(await Promise.all(copies)),
  });
  const tags = async () =>
    (await (await fetch(`http://${service.repository.replace('/', '/v2/')}/tags/list`)).json()) as object;
  return Object.assign(service, { directNamespace: namespace, tags });
}

const PROMOTE = ['promote', 'staging', 'production'];
const refused = (step, reason) => ({ exitCode: 1, failure: { step, reason } });

withSimulatedNode('ship promote', () => {
  it('takes the signed digest of staging to production, with one build in all', async (test) => {
    const { expect } = test;
    process.env.COSIGN_PASSWORD = '';
    const service = await environments(test, {
      ...{ controlled: 'production', direct: 'staging' },
      more: { confirm: true, branches: ['main'], pipeline: './announce.yaml' },
      project: { sign: { key: 'cosign.key' } },
      files: {
        'cosign.key': (await generateKeyPair('')).privateKey,
        'announce.yaml': stringify({
          extends: 'default',
          steps: [
            { name: 'announce', after: 'verify', run: ['sh', '-c', 'echo "$SHIP_COMMIT $SHIP_NAMESPACE" > announced'] },
          ],
        }),
      },
    });
    const staged = await ends(test, DEPLOYED, service, 'deploy', 'staging');
    // Never built, so it must not be what production gets.
    await changeSource(service);
    const tags = await service.tags();

    const promoted = await ends(
      test,
      { ...DEPLOYED, images: staged.images, source: staged.source },
      service,
      ...PROMOTE,
      '--yes',
    );
    expect(await service.serving()).toEqual([imageOf(staged)]);
    expect(await service.tags()).toEqual(tags);
    expect(['build', 'sign', 'check-signatures'].map((name) => statusOf(promoted, name))).toEqual([
      undefined,
      undefined,
      'done',
    ]);
    expect(await service.remoteGit('log', '-1', '--format=%B', 'main')).toContain(`Ship-Source: ${staged.source}`);
    expect(await service.read('announced')).toBe(`${staged.source} ${service.namespace}\n`);
  });

  const rarely = it.runIf(exhaustive);

  rarely('asks first, keeps to its branches, and lets no older release replace a newer one', async (test) => {
    const more = { confirm: true, branches: ['main'] };
    const service = await environments(test, { controlled: 'production', direct: 'staging', more });
    await ends(test, { exitCode: 2, failure: { reason: 'NotConfirmed' } }, service, ...PROMOTE);
    await ends(test, refused('find-release', 'NotPromotable'), service, ...PROMOTE, '--yes');
    await ends(test, DEPLOYED, service, 'deploy', 'staging');
    await changeSource(service);
    const newer = await ends(test, DEPLOYED, service, 'deploy', 'production', '--yes');
    await ends(test, { exitCode: 0, outcome: 'superseded' }, service, ...PROMOTE, '--yes');
    test.expect(await service.serving()).toEqual([imageOf(newer)]);

    await service.git('switch', '--create', 'feature');
    await changeSource(service);
    await ends(test, DEPLOYED, service, 'deploy', 'staging');
    const { warnings } = await ends(test, { outcome: 'planned' }, service, ...PROMOTE, '--dry-run');
    test.expect(warnings).toContain('a deploy would be refused: production takes only main, and this is feature');
    await service.git('switch', 'main');
    await ends(test, refused('preflight', 'BranchNotAllowed'), service, ...PROMOTE, '--yes');
  });

  rarely('refuses an image that the key did not sign', async (test) => {
    const files = { 'cosign.pub': (await generateKeyPair('')).publicKey };
    const more = { requireSignature: 'cosign.pub' };
    const service = await environments(test, { controlled: 'production', direct: 'staging', more, files });
    await ends(test, DEPLOYED, service, 'deploy', 'staging');
    await ends(test, { exitCode: 1, failure: { step: 'check-signatures' } }, service, ...PROMOTE);
    test.expect((await service.pushedSubjects())[0]).toBe('Add an environment');
  });

  rarely("believes a controller's environment only where it runs what Git says", async (test) => {
    const service = await environments(test, { controlled: 'staging', direct: 'production' });
    const staged = await ends(test, DEPLOYED, service, 'deploy', 'staging');
    await ends(test, { ...DEPLOYED, images: staged.images }, service, ...PROMOTE);
    const { spec } = await kubectlGet('deployment/greeter', '--namespace', service.directNamespace);
    test.expect(spec.template.spec.containers[0].image).toBe(imageOf(staged));

    const unproven = async (why) => {
      const { failure } = await ends(test, refused('find-release', 'NotPromotable'), service, ...PROMOTE);
      test.expect(failure.message).toMatch(why);
    };
    await service.faultyImage('crash');
    service.controller.pause();
    const { images } = await ends(
      test,
      { outcome: 'committed' },
      service,
      'run',
      'build',
      'commit',
      '--env',
      'staging',
    );
    await unproven(/it is still at/);
    service.controller.resume();
    await service.controller.notify();
    await test.expect.poll(service.controller.applied).toBe(await service.tip());
    await unproven(/is not up in staging: .*(exit|crash)/i);
    await service.replace(DEPLOYMENT, imageOf({ images }), imageOf(staged));
    await service.publish('Go back by hand');
    await unproven(/no longer name/);
  });
});
