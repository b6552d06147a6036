import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { serve } from '../image/fixture.js';
import { app } from '../support/app.js';
import { configMap, release, shipJson, yamlOf } from '../support/releases.js';
import { withCluster, withProgram } from '../support/sandbox.js';
import { system } from '../support/system.js';
import { atTerminal } from '../support/terminal.js';

const withSteps = (...steps) => ({ 'steps.yaml': JSON.stringify({ extends: 'default', steps }) });
const installed = (version) => ({
  'service/node_modules/left-pad/package.json': JSON.stringify({ name: 'left-pad', version }),
});

withCluster('ship', () => {
  withProgram('script')('at a terminal', () => {
    it('says what one agrees to, and tells the same commits and packages afterwards', async () => {
      const told: string[] = [];
      const host = await serve(async (incoming, response) => {
        told.push(JSON.parse(await text(incoming)).text);
        response.end();
      });
      const notify = [{ url: `http://${host}/hook` }];
      const shop = await app({
        environment: { confirm: true, soak: 0, verify: undefined, pipeline: './steps.yaml', notify },
        files: {
          ...installed('1.0.0'),
          ...withSteps({ name: 'migrate', before: 'commit', run: ['true'], irreversible: true }),
          'deploy/old.yaml': yamlOf([configMap('old')]),
        },
      });
      await shipJson(shop, 'deploy', '--yes');
      await shop.publish('Upgrade left-pad', { ...installed('1.3.0'), 'deploy/old.yaml': yamlOf([configMap('new')]) });

      const { exitCode, shown } = await atTerminal(shop, 'deploy', { columns: 120, answers: [() => 'y'] });
      expect(exitCode, shown).toBe(0);
      for (const fact of [
        `Cluster \\S+ \\(https://\\S+\\), namespace ${shop.namespace}`,
        'Commits since the running release\n  \\w+ Upgrade left-pad',
        'Images\n  \\S+: \\w+ → \\w+ \\(not built yet\\)',
        'Restarts\n  Deployment/greeter: new image',
        'Deletions\n  ConfigMap/old\n',
        'Steps that cannot be undone\n  migrate\n',
      ])
        expect(shown.split('[y/N]')[0]).toMatch(new RegExp(fact));
      expect(told[1]).toMatch(/Commits:\n {2}\w+ Upgrade left-pad\nPackages:\n {2}left-pad 1.0.0 → 1.3.0/);

      const back = await atTerminal(shop, 'rollback --allow-irreversible', { columns: 120, ahead: 'y\n' });
      expect(back.exitCode).toBe(1);
      expect(back.shown).toMatch(/Back to release 1\n[\s\S]*left-pad \(taken back\)[\s\S]*left-pad 1.3.0 → 1.0.0/);
      expect((await shipJson(shop, 'history')).releases).toHaveLength(2);
    });

    it.concurrent('asks once for several releases, and a hold on one stops all', async () => {
      const shop = await system({ confirm: true, bare: ['db', 'api', 'web'] });
      await shop.ship('deploy', '--yes');
      await shop.change({ db: 2, web: 2 });
      await shop.ship('hold', '--only', 'api', '--reason', 'freeze');
      const held = await atTerminal(shop, 'deploy', { columns: 200, answers: [() => 'y'] });
      expect(held.shown.split('[y/N]')).toEqual([
        expect.stringMatching(
          /2 of 3 releases\n {2}db: 1 to update\n {2}web: 1 to update\n[\s\S]*api: .* refused.*freeze/,
        ),
        expect.stringContaining('Held'),
      ]);
      expect([held.exitCode, await shop.versions()]).toEqual([1, { db: 1, api: 1, web: 1 }]);
    });

    it.concurrent('shows a clock, ends with the warnings, and keeps within a narrow screen', async () => {
      const files = withSteps({ name: 'warm', after: 'apply', run: ['sh', '-c', 'sleep 2; false'], optional: true });
      const shop = await release([configMap('settings')], { pipeline: './steps.yaml', files });
      const { shown } = await atTerminal(shop, 'deploy', { columns: 32 });
      expect(shown).toMatch(/warm [12]s\n/);
      expect(shown).toMatch(/\n\nwarning: the step warm failed[^✔]*\n\nDeployed/);
      expect(shown).toMatch(/✖ warm the run goes on\n {2}without it \S+\n/);
      const preview = await atTerminal(shop, 'preview', { columns: 32 });
      expect(preview.shown).toMatch(/^Deploying shop/m);
      const lines = (shown + preview.shown).split('\n');
      expect(lines.filter((line) => line.length > 32 && line.trim().includes(' '))).toEqual([]);
    });
  });
});
