import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { inspecting } from '../../src/operations/inspect/inspection.js';
import { statusOf } from '../../src/operations/inspect/status.js';
import { preview } from '../../src/operations/preview/preview.js';
import { rollback } from '../../src/operations/rollback/rollback.js';
import { loadSteps } from '../../src/operations/steps.js';
import { chart } from '../support/chart.js';
import { BREAKABLE, run, settingOf, succeed } from '../support/in-process.js';
import { changesOf, configMap, deployment, release, yamlOf } from '../support/releases.js';
import { createNamespace, exhaustive, withCluster, withProgram } from '../support/sandbox.js';

const objects = [
  deployment('user', { envFrom: [{ secretRef: { name: 'keys' } }, { configMapRef: { name: 'settings' } }] }),
  deployment('other'),
  configMap('settings'),
];
const control = { undo: true, dryRun: false, signal: new AbortController().signal, emit() {} };

async function lifeOf(environment) {
  const shop = await release(objects, {
    namespace: await createNamespace('secrets'),
    secrets: { keys: { A: { file: '.git/value' }, B: { run: ['sh', '-c', 'touch .git/ran; echo printed-value'] } } },
    ...{ git: { push: true }, ...BREAKABLE, ...environment },
  });
  const set = (value) => writeFileSync(shop.path('.git/value'), value);
  const now = async () => {
    const [{ data }, { spec }] = (await shop.get('secret/keys', 'deployment/user')).items;
    return { A: atob(data.A), B: atob(data.B), checksum: spec.template.metadata.annotations['checksum/secrets'] };
  };

  expect(await run(shop)).toMatchObject({ outcome: 'failed', failure: { reason: 'SecretMissing' } });
  set('first-value');
  await succeed(shop);
  const first = await now();
  expect(first).toEqual({ A: 'first-value', B: 'printed-value', checksum: expect.stringMatching(/^\w{64}$/) });
  expect(await succeed(shop)).toMatchObject({ outcome: 'unchanged' });

  set('second-value');
  const second = await succeed(shop);
  expect(changesOf(second)).toEqual(['update Deployment/user', 'update Secret/keys']);
  expect(second.commit).toBeUndefined();
  expect(await shop.remoteGit('log', '--patch', 'main')).not.toMatch(/checksum\/secrets|first-value/);

  if (exhaustive) {
    const before = await now();
    set('third-value');
    writeFileSync(shop.path('broken'), '');
    expect(await run(shop)).toMatchObject({ outcome: 'undone' });
    expect(await now()).toEqual(before);
    rmSync(shop.path('broken'));
  }

  for (const file of ['.git/value', '.git/ran']) rmSync(shop.path(file));
  const setting = await settingOf(shop, {});
  const pipeline = await loadSteps(setting.project);
  const [previewed] = await preview(
    [{ ...setting, pipeline }],
    { ...control, dryRun: true },
    {
      overrides: {},
    },
  );
  expect(previewed.result).toMatchObject({ outcome: 'planned', changes: [] });
  const [undone] = await rollback([setting], control, { allowIrreversible: false });
  expect(undone.result).toMatchObject({ outcome: 'deployed', restores: 1 });
  expect(await now()).toEqual(first);
  expect(existsSync(shop.path('.git/ran'))).toBe(false);
  expect(await inspecting(setting, statusOf)).toMatchObject({
    drift: { changes: [] },
    warnings: expect.arrayContaining([expect.stringContaining('Secret/keys is unchecked')]),
  });
}

withCluster('a Secret from ship.yaml', () => {
  test('restarts only its users, stays out of Git, and goes back without its values', () => lifeOf({}));

  withProgram('helm')('with delivery: helm', () => {
    test('does the same, in a chart that knows nothing of it', () =>
      lifeOf({ delivery: 'helm', manifests: { chart: 'chart' }, files: chart({ all: yamlOf(objects) }) }));
  });
});
