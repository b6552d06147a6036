import { expect, test } from 'vitest';
import { packageChanges, packagesIn } from '../../src/image/sbom/changes.js';
import { differenceOf } from '../../src/operations/diff/diff.js';
import { app, configure } from '../support/app.js';
import { secret, settingOf, succeed } from '../support/in-process.js';
import { shipJson, yamlOf } from '../support/releases.js';
import { withCluster } from '../support/sandbox.js';

const installed = (version) => ({
  'service/node_modules/left-pad/package.json': JSON.stringify({ name: 'left-pad', version }),
});
const withSecret = (value) => ({ 'deploy/secret.yaml': yamlOf([secret('keys', { KEY: value })]) });

test('packages are compared across formats, and only the versions that came or went are named', () => {
  const cycloneDx = (name, version) => ({ name, version, purl: `pkg:npm/${name}@${version}` });
  const spdx = (name, versionInfo, type = 'npm') => ({
    name,
    versionInfo,
    externalRefs: [{ referenceLocator: `pkg:${type}/${name}` }],
  });
  const components = [
    cycloneDx('a', '1'),
    cycloneDx('a', '2'),
    cycloneDx('b', '1'),
    { name: '/etc/passwd', type: 'file' },
  ];
  const packages = [spdx('a', '2'), spdx('a', '3'), spdx('c', '1'), spdx('image', 'x', 'oci')];
  expect(packageChanges(packagesIn({ components }), packagesIn({ packages }))).toEqual([
    { name: 'a', type: 'npm', from: '1', to: '3' },
    { name: 'b', type: 'npm', from: '1' },
    { name: 'c', type: 'npm', to: '1' },
  ]);
});

withCluster('two releases', () => {
  test.concurrent('are not called the same while a failed one was left in place', async () => {
    const shop = await app({ environment: { soak: 0, verify: undefined } });
    await succeed(shop);
    await configure(shop, 'FAULT', 'crash');
    await shipJson(shop, 'deploy', '--no-undo');
    expect((await shipJson(shop, 'diff', 'staging@1', 'staging')).unchecked).toEqual([
      'Release 2 of staging: it is stuck, and may be what runs there',
    ]);
  });

  test.concurrent.for(['apply', 'none'])('differ in commits, images, packages and objects: %s', async (delivery) => {
    const environment = { delivery, soak: 0, verify: undefined };
    const shop = await app({ environment, files: { ...installed('1.0.0'), ...withSecret('first-hidden-value') } });
    await succeed(shop);
    await shop.publish('Upgrade left-pad', { ...installed('1.3.0'), ...withSecret('second-hidden-value') });
    await configure(shop, 'GREETING', 'hi');
    const commits = [{ subject: 'Set GREETING to hi' }, { subject: 'Upgrade left-pad' }];
    const packages = [{ image: 'greeter', name: 'left-pad', from: '1.0.0', to: '1.3.0' }];
    if (delivery === 'apply') {
      await succeed(shop, { pipeline: 'build' });
      expect((await shipJson(shop, 'preview')).preview).toMatchObject({ commits, packages });
    }
    await succeed(shop);

    const difference = await shipJson(await shop.clone({ depth: 1 }), 'diff', 'staging@1', 'staging');
    expect(difference).toMatchObject({ exitCode: 0, commits, packages, images: [{ name: 'greeter' }], unchecked: [] });
    expect(difference.changes.map(({ kind }) => kind).sort()).toEqual(['ConfigMap', 'Deployment', 'Secret']);
    expect(JSON.stringify(difference)).not.toContain('hidden-value');
    const setting = await settingOf(shop, {});
    const at = (number) => ({ environment: 'staging', number, setting });
    expect((await differenceOf(at(2), at(1), setting)).commits).toMatchObject([
      { action: 'remove' },
      { action: 'remove' },
    ]);
    await expect(differenceOf(at(9), at(1), setting)).rejects.toThrow('no release 9');
  });
});
