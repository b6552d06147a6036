import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { repository } from '../support/repository.js';
import { sandbox, uniqueName } from '../support/sandbox.js';
import { ship } from '../support/ship.js';
import { object } from './release.js';

test('ship render needs no cluster, shows an unbuilt image by its tag, and masks secrets unless asked', async () => {
  const name = `${sandbox.registry}/${uniqueName('render')}`;
  const container = `{image: ${name}, args: [--key=open-sesame], envFrom: [{secretRef: {name: key}}]}`;
  const git = await repository({
    'ship.yaml': `name: shop\nimages: [{repository: ${name}}]\nenvironments: {test: {manifests: deploy}}`,
    Dockerfile: 'FROM scratch',
    'deploy/api.yaml': object('Deployment', 'api', `spec: {template: {spec: {containers: [${container}]}}}`, 'apps/v1'),
    'deploy/key.yaml': object('Secret', 'key', 'stringData: {key: open-sesame, pin: "12"}'),
  });
  const env = { KUBECONFIG: '/nowhere' };
  const masked = await ship(git, ['render'], { env });
  const [api, key] = parseAllDocuments(masked.stdout).map((document) => document.toJS());
  expect(api.spec.template).toMatchObject({
    metadata: { annotations: { 'checksum/config': expect.stringMatching(/^[\da-f]{64}$/) } },
    spec: { containers: [{ image: expect.stringMatching(`^${name}:[\\da-f]{12}$`), args: ['--key=***'] }] },
  });
  expect(key.data).toEqual({ key: '***', pin: '***' });
  expect(masked.stderr).toMatch(/masked in Deployment\/api.* Secret\/key.*--show-secrets/);

  const shown = await ship(git, ['render', '--show-secrets', '--output', 'json'], { env });
  expect([shown.json.items[1].data, shown.stderr]).toEqual([{ key: btoa('open-sesame'), pin: btoa('12') }, '']);
});
