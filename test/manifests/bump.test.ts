import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { splitReference } from '../../src/image/image.js';
import { podTemplateOf } from '../../src/kubernetes/objects/pods.js';
import { bump } from '../../src/manifests/bump.js';
import { findImages } from '../../src/manifests/images.js';
import { render } from '../../src/manifests/render.js';
import { repository } from '../support/repository.js';
import { checksums, image, imagesOf, NEW, OLD, object, printing, release, write } from './release.js';

const workload = (pod, kind = 'Deployment', apiVersion = 'apps/v1') =>
  object(kind, 'api', `spec:\n  template:\n    spec:\n      ${pod}\n`, apiVersion);
const running = (...images) => workload(`containers:\n${images.map((each) => `      - image: ${each}`).join('\n')}`);

describe('images', () => {
  test.each([
    ['a stale digest', `${OLD}@sha256:${'b'.repeat(64)}`, {}, NEW],
    ['no tag', 'localhost:5000/shop/api', {}, NEW],
    ['a name to match', 'docker.io/library/api:1', { match: ['api'] }, NEW],
    ['no digest yet', OLD, { digest: undefined }, 'localhost:5000/shop/api:12e4567'],
    ['digest: false', OLD, { bump: { digest: false } }, 'localhost:5000/shop/api:12e4567'],
    ['bump: false', OLD, { bump: false }, OLD],
  ])('with %s', async (_name, written, more, wanted) => {
    const others = ['localhost:5000/shop/api-docs:1', 'localhost:5001/shop/api:1', 'localhost:5000/shop:api'];
    const result = await bump(release({ 'a.yaml': running(written, ...others) }, { images: [image(more)] }));
    expect(imagesOf(result)).toEqual([wanted, ...others]);
  });

  test('init containers, CronJobs and custom resources change; look-alikes do not', async () => {
    const text = (to) =>
      [
        workload(`initContainers: [{image: "${to}"}]\n      containers: [{image: other}]`),
        object(
          'CronJob',
          'c',
          `spec: {jobTemplate: {spec: {template: {spec: {containers: [{image: '${to}'}]}}}}}\n`,
          'batch/v1',
        ),
        object(
          'Database',
          'd',
          `  annotations: {image: "${OLD}"}\nspec:\n  image: ${to}\n  split: {image: ${OLD}, tag: x}\n`,
          'x.io/v1',
        ),
        object('ConfigMap', 'm', `data:\n  image: ${OLD}\n`),
      ].join('---\n');
    const input = release({ 'a.yaml': text(OLD) }, { images: [image()], toGit: true });
    expect((await bump(input)).edits).toEqual([{ path: 'a.yaml', before: text(OLD), after: text(NEW) }]);
    expect(readFileSync(join(input.dir, 'a.yaml'), 'utf8')).toBe(text(OLD));
  });

  test('an image that nothing uses is an error that names those there are', async () => {
    await expect(bump(release({ 'a.yaml': running('redis:7', 'web') }, { images: [image()] }))).rejects.toThrow(
      'No manifest uses localhost:5000/shop/api. They use redis, web',
    );
  });

  test('images in one repository are told apart by their tags, or refused', async () => {
    const images = ['api', 'worker'].map((name) => image({ name, tag: `${name}-9f3c2a1b04de`, digest: undefined }));
    const tagged = (...tags) =>
      release({ 'a.yaml': running(...tags.map((tag) => `localhost:5000/shop/api:${tag}`)) }, { images });
    const result = await bump(tagged('worker-0123456789ab', 'api-latest'));
    expect(imagesOf(result).map((each) => splitReference(each).tag)).toEqual([
      'worker-9f3c2a1b04de',
      'api-9f3c2a1b04de',
    ]);
    await expect(bump(tagged('latest'))).rejects.toMatchObject({ failure: { reason: 'AmbiguousImage', line: 1 } });
  });

  test('an anchored image takes its aliases along', async () => {
    const text = workload(`containers: [{image: &i "${OLD}", args: [*i]}, {image: *i}]`);
    const { shownEdits, manifests } = await bump(release({ 'a.yaml': text }, { images: [image()] }));
    expect((await shownEdits())[0].after).toBe(text.replace(OLD, NEW));
    expect(podTemplateOf(manifests[0].object).spec.containers).toEqual([{ image: NEW, args: [NEW] }, { image: NEW }]);
  });

  test("a command's output is bumped in memory", async () => {
    const result = await bump(release({}, { sources: [printing(running(OLD))], images: [image()], toGit: true }));
    expect([result.edits, imagesOf(result)]).toEqual([[], [NEW]]);
  });

  test('an edit goes to the file behind a link', async () => {
    const input = release({ 'real.txt': running(OLD) }, { images: [image()], toGit: true });
    symlinkSync('real.txt', join(input.dir, 'link.yaml'));
    expect((await bump(input)).edits[0].path).toBe('real.txt');
  });

  test('UTF-16 deploys, but is not committed', async () => {
    const input = release({ 'a.yaml': Buffer.from(`\uFEFF${running(OLD)}`, 'utf16le') }, { images: [image()] });
    expect(imagesOf(await bump(input))).toEqual([NEW]);
    await expect(bump({ ...input, toGit: true })).rejects.toMatchObject({ failure: { remedy: 'Save it as UTF-8.' } });
  });
});

describe('the checksum', () => {
  const config = (value, more = '') => object('ConfigMap', 'c', `${more}data: {k: ${value}}\n`);
  const secret = (value) => object('Secret', 's', `stringData: {k: ${value}}\n`);
  const usesBoth = `containers: [{image: "${OLD}", envFrom: [{configMapRef: {name: c}}, {secretRef: {name: s}}]}]`;
  const checksum = async (...texts) => checksums(await bump(release({ 'a.yaml': texts.join('---\n') })))[0];

  test.each([
    ['containers: [{env: [{valueFrom: {configMapKeyRef: {name: c}}}]}]', config],
    ['containers: [{env: [{valueFrom: {secretKeyRef: {name: s}}}]}]', secret],
    ['initContainers: [{envFrom: [{secretRef: {name: s}}]}]\n      containers: []', secret],
    ['volumes: [{configMap: {name: c}}]\n      containers: []', config],
    ['volumes: [{secret: {secretName: s}}]\n      containers: []', secret],
    ['volumes: [{projected: {sources: [{configMap: {name: c}}]}}]\n      containers: []', config],
    [
      usesBoth,
      (value) => object('SealedSecret', 's', `spec: {encryptedData: {k: ${value}}}\n`, 'bitnami.com/v1alpha1'),
    ],
    [
      usesBoth,
      (value) =>
        object('ExternalSecret', 'e', `spec: {target: {name: s}, data: [${value}]}\n`, 'external-secrets.io/v1'),
    ],
  ])('follows %j', async (pod, make) => {
    const [one, two] = await Promise.all(['one', 'two'].map((value) => checksum(workload(pod), make(value))));
    expect(one).toMatch(/^[\da-f]{64}$/);
    expect(one).not.toBe(two);
  });

  test('ignores formatting, order, labels and what is not used', async () => {
    const plain = await checksum(workload(usesBoth), config('v'), secret('w'));
    const encoded = object('Secret', 's', `data: {k: ${btoa('w')}}\n`);
    const labelled = config('"v"', '  namespace: shop\n  labels: {a: b}\n');
    expect(plain).toBeDefined();
    expect(await checksum(encoded, labelled, object('ConfigMap', 'unused'), workload(usesBoth))).toBe(plain);
  });

  test.each([
    ['configuration in another namespace', workload(usesBoth), config('v', '  namespace: other\n')],
    ['a Job', workload(usesBoth, 'Job', 'batch/v1'), config('v')],
    ['a bare Pod', object('Pod', 'p', `spec:\n  ${usesBoth}\n`), config('v')],
  ])('is not given for %s', async (_name, ...texts) => {
    expect(await checksum(...texts)).toBeUndefined();
  });

  test('is kept up to date where it is written, in a Job too, without asking', async () => {
    const job = `${workload(usesBoth, 'Job', 'batch/v1')}    metadata: {annotations: {checksum/config: ""}}\n`;
    const input = release({ 'a.yaml': job, 'c.yaml': config('v') }, { firstChecksum: async () => false });
    expect(checksums(await bump(input))).toEqual([await checksum(workload(usesBoth), config('v'))]);
  });

  test('first ones are asked for together, with the new images, and may be declined', async () => {
    const asked = [];
    const firstChecksum = async (subject, uses) => {
      asked.push([findImages(subject)[0].reference, ...uses.map(({ kind }) => kind)]);
      await expect.poll(() => asked.length).toBe(2);
      return subject.kind === 'DaemonSet';
    };
    const files = { 'a.yaml': workload(usesBoth), 'b.yaml': workload(usesBoth, 'DaemonSet'), 'c.yaml': config('v') };
    const { edits } = await bump(release(files, { images: [image()], firstChecksum, toGit: true }));
    expect(asked).toEqual(Array(2).fill([NEW, 'ConfigMap']));
    expect(edits.map(({ after }) => after.includes('checksum/config'))).toEqual([false, true]);
  });

  test('in Git covers neither an ignored file nor a command, while the pods follow both', async () => {
    const files = { 'a.yaml': workload(usesBoth), 'c.yaml': config('v') };
    const { dir } = await repository({ ...files, '.gitignore': 's.yaml' });
    const printed = await bump(
      release({}, { dir, toGit: true, sources: [{ source: 'path', path: '.' }, printing(secret('w'))] }),
    );
    const ignored = await bump(release({}, { dir: write(dir, { 's.yaml': secret('w') }), toGit: true }));
    const onlyShown = await bump(release({}, { dir }));
    for (const result of [printed, ignored, onlyShown]) {
      expect((await result.shownEdits())[0].after).toContain(await checksum(workload(usesBoth), config('v')));
      expect(checksums(result)).toEqual([await checksum(workload(usesBoth), config('v'), secret('w'))]);
    }
  });

  const list = (...texts) =>
    `kind: List\nitems:\n${texts.map((text) => `- ${text.trimEnd().replaceAll('\n', '\n  ')}\n`).join('')}`;
  test.each([
    ['a BOM and CRLF', `\uFEFF${workload(usesBoth)}---\n${config('v')}`.replaceAll('\n', '\r\n')],
    ['a List', list(config('v'), workload(usesBoth), workload(usesBoth, 'DaemonSet'))],
    [
      'shared metadata',
      `${workload(usesBoth).replace('metadata:', 'metadata: &m')}    metadata: *m\n---\n${config('v')}`,
    ],
  ])('with %s, the edited file renders as returned, and bumping again edits nothing', async (_name, text) => {
    const input = release({ 'a.yaml': text }, { images: [image()], toGit: true });
    const { edits, manifests } = await bump(input);
    expect(Buffer.from(edits[0].before)).toEqual(readFileSync(join(input.dir, 'a.yaml')));
    write(input.dir, { 'a.yaml': edits[0].after });
    const again = await bump(input);
    expect(checksums(again)).not.toEqual([]);
    expect(again.edits).toEqual([]);
    expect((await render(input)).map((each) => each.object)).toEqual(manifests.map((each) => each.object));
  });
});
