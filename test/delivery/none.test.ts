import { it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { app } from '../support/app.js';
import { configMap, deployment, JSON_OUTPUT, release, shipJson, yamlOf } from '../support/releases.js';
import { ship } from '../support/ship.js';

const objects = (first) =>
  ['first', 'second'].flatMap((name) => [
    configMap(name, { key: name === 'first' ? first : 'same' }),
    deployment(name, { image: 'localhost:1/app:1', envFrom: [{ configMapRef: { name } }] }),
  ]);

it('commits without a cluster, and gives a first checksum only where the configuration has changed', async ({
  expect,
}) => {
  const service = await release(objects('old'), { delivery: 'none' });
  const run = async () => (await ship(service, JSON_OUTPUT, { env: { KUBECONFIG: service.path('absent') } })).json;
  const source = await service.head();
  expect(await run()).toMatchObject({ outcome: 'unchanged' });

  const trailers = ['Format: 1', 'Release: shop', 'Environment: test', `Source: ${source}`].map(
    (line) => `Ship-${line}`,
  );
  await service.publish([`Deploy shop to test at ${source.slice(0, 12)}`, '', ...trailers].join('\n'));
  await service.publish('Change one', { 'deploy/all.yaml': yamlOf(objects('new')) });
  expect(await run()).toMatchObject({ outcome: 'committed', commit: await service.remoteGit('rev-parse', 'main') });
  const marked = parseAllDocuments(await service.remoteGit('show', 'main:deploy/all.yaml'))
    .map((document) => document.toJS())
    .filter(({ spec }) => spec?.template.metadata.annotations?.['checksum/config']);
  expect(marked.map(({ metadata }) => metadata.name)).toEqual(['first']);
});

it('refuses manifests that no commit could give a new image', async ({ expect }) => {
  const service = await app({
    environment: { delivery: 'none', manifests: { command: ['cat', 'deploy/deployment.yaml'] } },
  });
  expect(await shipJson(service)).toMatchObject({ exitCode: 1, failure: { step: 'preflight', reason: 'CannotEdit' } });
});
