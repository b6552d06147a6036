import { describe, expect, test } from 'vitest';
import { bump } from '../../../src/manifests/bump.js';
import { assignmentsFor, placesFor } from '../../../src/manifests/chart/image-values.js';
import { assign, parsePath } from '../../../src/manifests/chart/values.js';
import { chart, chartSource, hook, reading, settings, workload } from '../../support/chart.js';
import { withProgram } from '../../support/sandbox.js';
import { checksums, digest, filesOf, image, imagesOf, NEW, OLD, release, write } from '../release.js';

const repository = 'localhost:5000/shop/api';
const tag = '12e4567';

test.each([
  ['repository and tag', { image: { repository, tag: 0.1 } }, {}, { 'image.tag': tag }],
  ['no tag yet', { image: { repository } }, {}, { 'image.tag': tag }],
  ['a registry', { image: { registry: 'localhost:5000', repository: 'shop/api', tag: '' } }, {}, { 'image.tag': tag }],
  [
    'a global registry',
    { global: { imageRegistry: 'localhost:5000' }, image: { repository: 'shop/api', tag: '' } },
    {},
    { 'image.tag': tag },
  ],
  ['a digest', { image: { repository, tag: '', digest: '' } }, {}, { 'image.tag': tag, 'image.digest': digest }],
  ['a bare hash', { image: { repository, tag: '', sha: '' } }, {}, { 'image.tag': tag, 'image.sha': digest.slice(7) }],
  [
    'a stale digest',
    { image: { repository, tag: '', digest } },
    { digest: undefined },
    { 'image.tag': tag, 'image.digest': '' },
  ],
  ['one string', { a: { image: OLD }, b: { image: `${repository}-docs:1` } }, {}, { 'a.image': NEW }],
  ['one string without a tag', { image: repository }, {}, { image: NEW }],
  ['image and imageTag', { image: repository, imageTag: 'old' }, {}, { imageTag: tag }],
  ['name and version', { image: { name: repository, version: 'old' } }, {}, { 'image.version': tag }],
  ['a list', { sidecars: [{ image: 'other:1' }, { image: OLD }] }, {}, { 'sidecars.1.image': NEW }],
  ['a global tag', { global: { tag: 'old' }, api: { image: { repository } } }, {}, { 'global.tag': tag }],
  [
    "another image's tag above",
    { image: { repository: 'other', tag: '1' }, api: { image: { repository } } },
    {},
    { 'api.image.tag': tag },
  ],
  ['a prefix', { images: { repository: 'localhost:5000/shop', tag: '' } }, {}, { 'images.tag': tag }],
  [
    'another name',
    { image: { registry: 'docker.io', repository: 'x/api', tag: '' } },
    { match: ['x/api'] },
    { 'image.registry': 'localhost:5000', 'image.repository': 'shop/api', 'image.tag': tag },
  ],
  ['a named tag', {}, { bump: { values: 'app.version', digest: true } }, { 'app.version': tag }],
  ['a named string', { ref: '' }, { bump: { values: 'ref', digest: true } }, { ref: NEW }],
  ['no image', { name: repository, tag: 'x' }, {}, {}],
])('values with %s', (_name, values, more, wanted) => {
  const one = image(more);
  const [places = []] = placesFor(one, [one], values, true);
  expect(
    Object.fromEntries(assignmentsFor(places, one, false).map(({ path, value }) => [path.join('.'), value])),
  ).toEqual(wanted);
});

test('set takes the paths of --set', () => {
  const set = (path, values = {}) => assign(values, [{ path: parsePath(path), value: 1 }]);
  expect(set('a.b\\.c/d')).toEqual({ a: { 'b.c/d': 1 } });
  expect(set('a[1].b', { a: [{ c: 2 }] })).toEqual({ a: [{ c: 2 }, { b: 1 }] });
  expect(() => set('a[99999999]')).toThrow('index');
});

const VALUES = `image:\n  repository: ${repository}\n  tag: old\npodAnnotations: {}\nsettings: {level: one}\n`;
const api = workload('api');

/** Bumps a chart with the values file `test.yaml` for a commit. */
function bumping(files, more = {}, source = {}) {
  const warnings = [];
  const input = release(
    { 'test.yaml': '', ...files },
    {
      ...chartSource({ values: ['test.yaml'], ...source }),
      images: [image()],
      toGit: true,
      delivery: 'helm',
      warn: (text) => warnings.push(text),
      ...more,
    },
  );
  return bump(input).then((result) => ({ ...result, input, warnings, text: filesOf(result)['test.yaml'] }));
}

withProgram('helm')('a chart', () => {
  describe('images', () => {
    test('the last values file is edited, keeps its other bytes, and then needs no edit', async () => {
      const written = '\uFEFF# ours\r\nimage:\r\n    tag: old # pinned\r\nlast: yes';
      const result = await bumping({ ...chart({ api }, VALUES), 'test.yaml': written });
      expect(filesOf(result)).toEqual({ 'test.yaml': written.replace('old', `"${tag}@${digest}"`) });
      expect(imagesOf(result)).toEqual([NEW]);
      write(result.input.dir, filesOf(result));
      expect((await bump(result.input)).edits).toEqual([]);
    });

    test('a tag that is copied into a label gets no digest', async () => {
      const labelled = workload('api', { labels: 'version: {{ .Values.image.tag | trunc 63 | quote }}' });
      const { text, warnings } = await bumping(chart({ labelled }, VALUES));
      expect([text, warnings]).toEqual([
        `image:\n  tag: "${tag}"\n`,
        [expect.stringContaining('no place for the digest')],
      ]);
    });

    test("a subchart's own values are found, under its alias", async () => {
      const more = 'dependencies: [{name: part, version: 1.0.0, alias: backend, repository: "file://../part"}]';
      const result = await bumping({
        ...chart({}, '', { more }),
        ...chart({ api }, VALUES, { folder: 'part', name: 'part' }),
      });
      expect([result.text, imagesOf(result)]).toEqual([`backend:\n  image:\n    tag: "${tag}@${digest}"\n`, [NEW]]);
    });

    const sharing = chart(
      Object.fromEntries(
        ['api', 'web'].map((name) => [
          name,
          workload(name, { image: `{{ .Values.images.repository }}/${name}:{{ .Values.images.tag }}` }),
        ]),
      ),
      'images: {repository: localhost:5000/shop, tag: old}',
    );

    test('a shared tag moves where all its images do', async () => {
      const images = [image(), image({ name: 'web', repository: 'localhost:5000/shop/web' })];
      expect((await bumping(sharing, { images })).text).toBe(`images:\n  tag: "${tag}"\n`);
    });

    test('a shared tag does not drag another image along', async () => {
      await expect(bumping(sharing)).rejects.toThrow('its tag is also that of localhost:5000/shop/web');
      expect(imagesOf(await bumping(sharing, { delivery: 'apply', toGit: false }))).toEqual([
        NEW,
        'localhost:5000/shop/web:old',
      ]);
    });

    test('an image that a template spells out is refused, since no value moves it', async () => {
      await expect(bumping(chart({ api, fixed: workload('fixed', { image: OLD }) }, VALUES))).rejects.toMatchObject({
        failure: { reason: 'CannotEdit', message: expect.stringContaining(OLD) },
      });
    });

    test('a chart that demands its tag renders with it', async () => {
      const strict = workload('api', {
        image: '{{ .Values.image.repository }}:{{ required `a tag` .Values.image.tag }}',
      });
      expect(imagesOf(await bumping(chart({ strict }, `image: {repository: ${repository}}`)))).toEqual([NEW]);
    });
  });

  describe('the checksum', () => {
    const reader = (name, more = {}) => workload(name, { container: [reading()], ...more });

    test('goes under the podAnnotations that reach the workload', async () => {
      const templates = {
        api,
        worker: reader('worker', { annotations: '.Values.worker.podAnnotations' }),
        settings: settings(),
      };
      const result = await bumping(chart(templates, `${VALUES}worker: {podAnnotations: {}}`), { images: [] });
      expect(result.text).toBe(`worker:\n  podAnnotations:\n    checksum/config: "${checksums(result).join()}"\n`);
      write(result.input.dir, filesOf(result));
      expect((await bump(result.input)).edits).toEqual([]);
    });

    test("leaves the chart's own alone, and warns where there is no place", async () => {
      const own = reader('own', { annotations: '(dict "checksum/config" "theirs")' });
      const result = await bumping(
        chart({ own, bare: reader('bare', { annotations: '' }), settings: settings() }, VALUES),
        { images: [] },
      );
      expect([result.edits, checksums(result), result.warnings]).toEqual([
        [],
        ['theirs'],
        [expect.stringContaining('Deployment/bare')],
      ]);
    });

    test('in Git covers nothing random and nothing from set, which the applied one does', async () => {
      const files = chart(
        { api: reader('api'), settings: settings('{a: {{ randAlpha 20 }}, level: {{ .Values.settings.level }}}') },
        VALUES,
      );
      const withLevel = (level) => bumping(files, { images: [] }, { set: { 'settings.level': level } });
      const [two, again, three] = await Promise.all(['two', 'two', 'three'].map(withLevel));
      expect(two.text).toContain('checksum/config');
      expect(three.text).toBe(two.text);
      expect(checksums(again)).toEqual(checksums(two));
      expect(checksums(three)).not.toEqual(checksums(two));
    });
  });

  test('with delivery: apply a test hook is left out, and any other is kept', async () => {
    const applying = (events) =>
      bumping(chart({ api, hook: hook(events, 'none') }, VALUES), { delivery: 'apply', toGit: false });
    expect((await applying('test-success')).manifests).toMatchObject([{ file: 'chart/templates/api.yaml', line: 1 }]);
    expect((await applying('pre-upgrade')).manifests).toHaveLength(2);
  });
});
