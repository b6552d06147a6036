import { it } from 'vitest';
import { stringify } from 'yaml';
import { startArgo } from '../../support/controllers/argocd.js';
import { startFlux } from '../../support/controllers/flux.js';
import { argoSpec } from '../../support/controllers/service.js';
import { createNamespace, withProgram, withSimulatedNode } from '../../support/sandbox.js';
import { outcomesOf, system } from '../../support/system.js';
import { atTerminal } from '../../support/terminal.js';

withSimulatedNode('several releases', () =>
  withProgram('script')('that a controller applies', () => {
    it.concurrent.for(['argocd', 'flux'])(
      'get a commit for each step of their order, and are all reverted, with %s',
      async (delivery, test) => {
        const { expect } = test;
        const namespace = await createNamespace(delivery);
        const releases = { db: {}, cache: {}, api: { needs: ['db', 'cache'] } };
        const shop = await system({
          releases,
          namespace,
          delivery,
          application: `${namespace}/{release}`,
          confirm: true,
        });
        // The fault is the image's, since a revert takes back only what ship committed.
        shop.config.images[0].build.layers.env = { FAULT: 'none' };
        for (const name of Object.keys(releases)) await shop.replace(`${name}/deploy/all.yaml`, / {2}FAULT: .*\n/, '');
        await shop.publish('Leave the fault to the image', { 'ship.yaml': stringify(shop.config) });
        for (const name of Object.keys(releases)) {
          const [path, { url }] = [`${name}/deploy`, shop];
          const { stop } = await (delivery === 'argocd'
            ? startArgo({
                name,
                namespace,
                spec: argoSpec({ url, namespace }, { source: { repoURL: url, path, targetRevision: 'main' } }),
              })
            : startFlux({ name, namespace, url, spec: { path, targetNamespace: namespace } }));
          test.onTestFinished(stop);
        }
        const titles = async (most) =>
          (await shop.pushedSubjects()).slice(0, most).map((one) => one.replace(/ (to|in) test.*/, ''));

        const first = await shop.ship('--yes');
        expect(outcomesOf(first), first.stderr).toEqual({ db: 'deployed', cache: 'deployed', api: 'deployed' });
        expect(await titles(2)).toEqual(['Deploy api', 'Deploy db, cache']);
        expect(await shop.ship('--yes')).toMatchObject({ outcome: 'unchanged' });

        const [image] = shop.config.images;
        shop.config.releases.api.images = [
          { ...image, build: { layers: { ...image.build.layers, env: { FAULT: 'crash' } } } },
        ];
        const source = await shop.publish('Break it', {
          'ship.yaml': stringify(shop.config, { aliasDuplicateObjects: false }),
          'db/app/version': '2',
        });
        const { shown } = await atTerminal(shop, 'deploy');
        expect(shown).toMatch(
          new RegExp(`${namespace}\\n\\n2 of 3 releases.* Break it\\n.*Restarts\\n  db: Deployment/db`, 's'),
        );
        const failed = await shop.ship('--yes');
        expect(outcomesOf(failed), failed.stderr).toEqual({ db: 'undone', cache: 'unchanged', api: 'undone' });
        expect(await titles(4)).toEqual(['Revert db', 'Revert api', 'Deploy api', 'Deploy db']);
        expect(await shop.remoteGit('diff', source, 'main')).toBe('');
      },
    );
  }),
);
