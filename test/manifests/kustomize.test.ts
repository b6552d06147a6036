import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bump } from '../../src/manifests/bump.js';
import { render } from '../../src/manifests/render.js';
import { chart, settings } from '../support/chart.js';
import { withProgram } from '../support/sandbox.js';
import { checksums, digest, filesOf, image, imagesOf, NEW, OLD, object, release, write } from './release.js';

const deployment = (reference, name = 'api', more = '') =>
  object(
    'Deployment',
    name,
    `spec: {template: {spec: {containers: [{name: a, image: "${reference}"${more}}]}}}\n`,
    'apps/v1',
  );
const helmRelease = (values) =>
  object('HelmRelease', 'api', `spec:\n  values:\n${values}`, 'helm.toolkit.fluxcd.io/v2');
const BASE = 'resources:\n- ../base\n';
const OVERLAY = 'test/kustomization.yaml';

function overlay(objects, kustomization = BASE, files = {}, more = {}) {
  const base = { 'base/kustomization.yaml': 'resources: [all.yaml]', 'base/all.yaml': objects.join('---\n') };
  const sources = [{ source: 'path', path: 'test' }];
  return release({ ...base, [OVERLAY]: kustomization, ...files }, { sources, images: [image()], toGit: true, ...more });
}

/** Bumps, and checks that the files, once written, render as returned. */
async function bumped(input) {
  const result = await bump(input);
  for (const { path, before } of result.edits)
    if (before) expect(readFileSync(join(input.dir, path), 'utf8')).toBe(before);
  write(input.dir, filesOf(result));
  const again = await bump(input);
  expect(again).toMatchObject({ edits: [], manifests: result.manifests });
  return result;
}

withProgram('kubectl', 'helm')('a kustomization', () => {
  test('gives each object its file and line, and no trace of asking', async () => {
    const manifests = await render(
      overlay([object('Service', 'web'), object('Service', 'api')], `${BASE}namePrefix: test-`),
    );
    expect(manifests.map(({ object, file, line }) => [object.metadata, file, line])).toEqual([
      [{ name: 'test-api' }, 'base/all.yaml', 6],
      [{ name: 'test-web' }, 'base/all.yaml', 1],
    ]);
  });

  test('that does not build says what kustomize says', async () => {
    await expect(render(overlay([], 'resources: [gone.yaml]'))).rejects.toMatchObject({
      failure: { reason: 'RenderFailed', file: OVERLAY, message: expect.stringContaining('gone.yaml') },
    });
  });

  test('is refused before kustomize sees it, where aliases would explode', async () => {
    const levels = Array.from({ length: 12 }, (_, at) => `a${at + 1}: &a${at + 1} [${Array(9).fill(`*a${at}`)}]\n`);
    await expect(render(overlay([object('ConfigMap', 'a', `a0: &a0 x\n${levels.join('')}`)]))).rejects.toMatchObject({
      failure: { reason: 'TooLarge', file: 'base/all.yaml' },
    });
  });

  test('inflates its Helm charts', async () => {
    const files = chart({ settings: settings() }, 'settings: {a: b}', { folder: 'test/charts/shop' });
    expect(await render(overlay([], 'helmCharts: [{name: shop}]', files))).toMatchObject([
      { object: { data: { a: 'b' } } },
    ]);
  });

  test.each([
    [
      'no images',
      OLD,
      '',
      {},
      `images:\n- name: "localhost:5000/shop/api"\n  newTag: "12e4567"\n  digest: "${digest}"\n`,
    ],
    [
      'a new name',
      'api',
      'images:\n  - {name: api, newName: localhost:5000/shop/api, newTag: old} # ours\n',
      {},
      `images:\n  - {name: api, newName: localhost:5000/shop/api, newTag: "12e4567", "digest": "${digest}"} # ours\n`,
    ],
    [
      'a stale digest',
      OLD,
      `images:\n- name: localhost:5000/shop/api\n  digest: ${digest}\n`,
      { digest: undefined },
      'images:\n- name: localhost:5000/shop/api\n  digest: ""\n  newTag: "12e4567"\n',
    ],
  ])('with %s is bumped in the overlay alone', async (_name, reference, before, more, after) => {
    const result = await bumped(overlay([deployment(reference)], BASE + before, {}, { images: [image(more)] }));
    expect(filesOf(result)).toEqual({ [OVERLAY]: BASE + after });
  });

  test('keeps images of one repository apart', async () => {
    const images = ['api', 'worker'].map((name) => image({ name, tag: `${name}-12e4567`, digest: undefined }));
    const input = overlay(
      ['api', 'worker'].map((name) => deployment(`localhost:5000/shop/api:${name}-old`, name)),
      BASE,
      {},
      { images },
    );
    expect(imagesOf(await bumped(input))).toEqual([
      'localhost:5000/shop/api:api-12e4567',
      'localhost:5000/shop/api:worker-12e4567',
    ]);
  });

  test("has checksums and a custom resource's image in ship's own file, whatever the overlay renames", async () => {
    const objects = [
      deployment(OLD, 'api', ', envFrom: [{configMapRef: {name: settings}}]'),
      object('ConfigMap', 'settings', 'data: {a: b}\n'),
      object('Task', 'task', `spec: {steps: [{image: "${OLD}"}, {image: other}]}\n`, 'example.com/v1'),
    ];
    const input = overlay(objects, `${BASE}namePrefix: test-\nnamespace: test\n`);
    const first = await bumped(input);
    expect(Object.keys(filesOf(first))).toEqual([OVERLAY, 'test/ship-patches.yaml']);
    expect(imagesOf(first)).toEqual([NEW, NEW, 'other']);
    expect(filesOf(first)['test/ship-patches.yaml']).toContain(checksums(first)[0]);

    write(input.dir, { 'base/all.yaml': objects.join('---\n').replace('a: b', 'a: c') });
    const second = await bump({ ...input, images: [image({ tag: 'next' })] });
    expect(checksums(second)).not.toEqual(checksums(first));
    expect(filesOf(second)['test/ship-patches.yaml'].split('\n')).toHaveLength(
      filesOf(first)['test/ship-patches.yaml'].split('\n').length,
    );
  });

  test('copies the new image where a replacement says, also without a commit', async () => {
    const replacements = `replacements:
- source: {kind: Deployment, fieldPath: spec.template.spec.containers.0.image}
  targets: [{select: {kind: ConfigMap}, fieldPaths: [data.running]}]\n`;
    const input = overlay(
      [deployment(OLD), object('ConfigMap', 'facts', 'data: {running: none}\n')],
      BASE + replacements,
      {},
      { toGit: false },
    );
    expect((await bump(input)).manifests[0].object.data).toEqual({ running: NEW });
  });

  test("sets a HelmRelease's tag in the overlay's patch, or else in ship's own file", async () => {
    const base = [helmRelease('    image: {repository: localhost:5000/shop/api, tag: old}\n')];
    const patch = (tag) => ({ 'test/values.yaml': helmRelease(`    image:\n      tag: ${tag} # ours\n`) });
    expect(filesOf(await bumped(overlay(base, `${BASE}patches: [{path: values.yaml}]\n`, patch('mine'))))).toEqual(
      patch('"12e4567"'),
    );
    const { edits, manifests } = await bumped(overlay(base));
    expect([edits.map(({ path }) => path), manifests[0].object.spec.values.image.tag]).toEqual([
      [OVERLAY, 'test/ship-patches.yaml'],
      '12e4567',
    ]);
  });
});
