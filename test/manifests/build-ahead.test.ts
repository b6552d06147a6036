import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { buildKustomizationsAhead, render } from '../../src/manifests/render.js';
import { configMap, yamlOf } from '../support/releases.js';
import { scratch, withProgram } from '../support/sandbox.js';

withProgram('kustomize')('a kustomization that was rendered ahead', () => {
  it.each(['old', 'new'])('shows the files as they are when they are wanted: %s', async (key) => {
    const dir = scratch();
    const sources = [{ source: 'path', path: '.' }];
    const write = (value) => writeFileSync(join(dir, 'settings.yaml'), yamlOf([configMap('settings', { key: value })]));
    const rendered = async () => (await render({ sources, dir, namespace: 'a', release: 'a' }))[0].object.data;
    writeFileSync(join(dir, 'kustomization.yaml'), 'resources: [settings.yaml]\n');
    write('old');
    await buildKustomizationsAhead({ dir, environment: { manifests: sources } }, {});
    if (key === 'new') write(key);
    expect(await rendered()).toEqual({ key });
  });
});
