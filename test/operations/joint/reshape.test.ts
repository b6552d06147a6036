import { it } from 'vitest';
import { stringify } from 'yaml';
import { JSON_OUTPUT, yamlOf } from '../../support/releases.js';
import { kubectlGet, withSimulatedNode } from '../../support/sandbox.js';
import { ship } from '../../support/ship.js';
import { outcomesOf, system } from '../../support/system.js';

const SERVICE = yamlOf([
  { apiVersion: 'v1', kind: 'Service', metadata: { name: 'moved' }, spec: { ports: [{ port: 80 }] } },
]);
const configOf = (shop, releases) => ({
  'ship.yaml': stringify({ ...shop.config, releases }, { aliasDuplicateObjects: false }),
});

// The first is deployed before the second, and undone after it.
const MOVES = [
  { from: 'db', to: 'api', helm: ['db'] },
  ...[[], ['api'], ['db', 'api']].flatMap((helm) => [
    { from: 'db', to: 'api', helm },
    { from: 'api', to: 'db', helm },
  ]),
];

withSimulatedNode('a system whose shape changes', () => {
  it.concurrent.for(MOVES)(
    'keeps an object that moves from $from to $to, with Helm for $helm',
    async ({ from, to, helm }, { expect }) => {
      const fileOf = (name) => `${name}/deploy/${helm.includes(name) ? 'templates/' : ''}service.yaml`;
      const shop = await system({
        ...{ helm, bare: ['db', 'api', 'web'], files: { [fileOf(from)]: SERVICE } },
        verify: [{ run: ['test', '!', '-e', '.git/fail-{release}'], retries: 0 }],
      });
      const live = async () => {
        const { uid, labels, annotations } = (await kubectlGet('service/moved', '--namespace', shop.namespace))
          .metadata;
        return { uid, owners: [labels['ship/release'] ?? [], annotations['meta.helm.sh/release-name'] ?? []].flat() };
      };
      const ends = async (args, outcome, owner) => {
        const run = await shop.ship(...args);
        expect(run.outcome, run.stderr).toBe(outcome);
        expect(await live(), run.stderr).toEqual({ uid, owners: [owner] });
      };
      await shop.ship();
      const { uid } = await live();
      await shop.change({ web: 2 }, { [fileOf(from)]: null, [fileOf(to)]: SERVICE });
      await shop.write({ '.git/fail-web': '' });
      await ends([], 'undone', from);
      await shop.write({ '.git/fail-web': null });
      await ends([], 'deployed', to);
      await ends([], 'unchanged', to);
      await ends(['undo'], 'deployed', from);
    },
  );

  it.concurrent('undoes no older change for a release that was added, and names one that was removed', async ({
    expect,
  }) => {
    const shop = await system({ bare: ['db', 'api', 'web'] });
    const { web: _web, ...others } = shop.config.releases;
    for (const [versions, releases] of [
      [{}, others],
      [{ db: 2, api: 2 }, others],
      [{}, shop.config.releases],
    ]) {
      await shop.change(versions, configOf(shop, releases));
      expect(await shop.ship()).toMatchObject({ outcome: 'deployed' });
    }
    expect(await shop.ship('undo')).toMatchObject({
      exitCode: 1,
      failure: { message: expect.stringContaining('only added web') },
    });
    expect(await shop.versions()).toEqual({ db: 2, api: 2, web: 1 });
    expect((await shop.ship('destroy', '--only', 'db', '--dry-run')).stderr).toContain('api stays, and needs db');

    await shop.change({}, configOf(shop, others));
    for (const command of ['deploy', 'status'])
      expect((await shop.ship(command)).warnings).toEqual([expect.stringMatching(/^web is no longer in ship.yaml/)]);
  });

  it.concurrent('goes on back past a change whose added release stayed', async ({ expect }) => {
    const shop = await system({ bare: ['db', 'api', 'web'] });
    const { web: _web, ...others } = shop.config.releases;
    for (const [versions, releases] of [
      [{}, others],
      [{ db: 2 }, others],
      [{ db: 3 }, shop.config.releases],
    ]) {
      await shop.change(versions, configOf(shop, releases));
      await shop.ship();
    }
    for (const db of [2, 1]) {
      expect(outcomesOf(await shop.ship('undo'))).toEqual({ db: 'deployed', api: 'unchanged', web: 'unchanged' });
      expect(await shop.versions()).toEqual({ db, api: 1, web: 1 });
    }
  });

  it.concurrent('masks the secret of a release that --only leaves out', async ({ expect }) => {
    const shop = await system({
      bare: ['api', 'web'],
      releases: {
        api: { secrets: { keys: { DB: { env: 'DB' } } } },
        web: { verify: [{ run: ['sh', '-c', 'echo "login $DB"; exit 1'], retries: 0 }] },
      },
    });
    const { stdout, stderr } = await ship(shop, ['--only', 'web', ...JSON_OUTPUT], {
      env: { DB: 'Zq81xLm-kept-back' },
    });
    expect(stdout).toContain('login ***');
    expect(stdout + stderr).not.toContain('Zq81xLm');
  });
});
