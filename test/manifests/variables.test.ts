// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are ship's variables
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadProject } from '../../src/config/load.js';
import { bump } from '../../src/manifests/bump.js';
import { fill, keepingVariables, unlistedVariables } from '../../src/manifests/variables.js';
import { chart, chartSource, reading, settings, workload } from '../support/chart.js';
import { configMap, deployment, yamlOf } from '../support/releases.js';
import { scratch, withProgram } from '../support/sandbox.js';
import { checksums, digest, filesOf, image, imagesOf, NEW, object, printing, release, write } from './release.js';

const variables = { N: 3, TEXT: '8', ON: true, EMPTY: '', REGISTRY: 'localhost:5000' };

test.each([
  [{ a: ['x-${N}', '${OTHER}', '$${N}', '$${OTHER}'] }, { a: ['x-3', '${OTHER}', '${N}', '$${OTHER}'] }],
  [
    { a: '${EMPTY:-b}', c: '${constructor}' },
    { a: 'b', c: '${constructor}' },
  ],
  [
    { size: '${N}', paused: '${ON}', version: '${TEXT}' },
    { size: 3, paused: true, version: '8' },
  ],
  [
    { replicas: '${TEXT}', containerPort: '${TEXT}' },
    { replicas: 8, containerPort: 8 },
  ],
  [
    { env: [{ value: '${N}' }], args: ['${N}'] },
    { env: [{ value: '3' }], args: ['3'] },
  ],
  [
    { data: { port: '${N}' }, labels: { on: '${ON}' } },
    { data: { port: '3' }, labels: { on: 'true' } },
  ],
])('fills %j', (written, filled) => expect(fill(written, variables)).toEqual(filled));

test('any text arrives as it is', () =>
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom('${A}', '$&', '\n', ': ', '"', 'a'), minLength: 1 }), (A) => {
      expect(fill({ a: '<${A}>' }, { A })).toEqual({ a: `<${A}>` });
    }),
    { seed: 1 },
  ));

test.each([
  ['localhost:5000/api:old', 'localhost:5000/api:new'],
  ['${REGISTRY}/api:old', '${REGISTRY}/api:new'],
  ['${REGISTRY:-a:1}/api', '${REGISTRY:-a:1}/api:new'],
  ['${REGISTRY}/api:${TEXT}', '${REGISTRY}/api:${TEXT}'],
])('a bump makes of %s %s', (written, after) =>
  expect(keepingVariables(written, 'localhost:5000/api:new', variables)).toBe(after),
);

test('a name that is not listed is warned of, but not in a script', () => {
  const container = { image: '${IMAGE}', args: ['${ARG}'], env: [{ value: '${N}' }, { value: '${lower}' }] };
  const objects = [deployment('api', container), configMap('files', { key: 'echo ${HOME}' })];
  const warnings = unlistedVariables(
    objects.map((object) => ({ object })),
    variables,
  );
  expect(warnings).toEqual([expect.stringMatching(/^\$\{IMAGE\} in Deployment\/api is not filled in/)]);
});

const api = deployment('api', { image: '${REGISTRY}/shop/api:old', envFrom: [{ configMapRef: { name: 'settings' } }] });
const all = yamlOf([api, configMap('settings', { key: '${TEXT}' })]);

test('the commit keeps the variables, and its checksum does not tell their values', async () => {
  const files = { 'all.yaml': all, 'login.yaml': object('Secret', 'login', 'stringData:\n  pin: ${N}\n') };
  const bumped = (TEXT) => bump(release(files, { images: [image()], toGit: true, variables: { ...variables, TEXT } }));
  const [one, two] = await Promise.all([bumped('one'), bumped('two')]);
  expect(imagesOf(one)).toEqual([NEW]);
  expect(one.manifests.slice(1).map(({ object }) => object.data)).toEqual([{ key: 'one' }, { pin: btoa('3') }]);
  expect(filesOf(one)['all.yaml']).toContain(`\${REGISTRY}/shop/api:12e4567@${digest}`);
  expect(filesOf(one)).toEqual(filesOf(two));
  expect(checksums(one)).not.toEqual(checksums(two));
});

withProgram('kubectl')('a kustomization', () => {
  test('is filled in once it is built, as is the output of a command', async () => {
    const sources = [{ source: 'path', path: '.' }, printing(yamlOf([configMap('n-${N}')]))];
    const files = { 'all.yaml': all, 'kustomization.yaml': 'resources: [all.yaml]' };
    const bumped = await bump(release(files, { images: [image()], sources, variables }));
    expect(imagesOf(bumped)).toEqual([NEW]);
    expect(bumped.manifests.map(({ object }) => object.metadata.name)).toContain('n-3');
  });
});

withProgram('helm')('a chart', () => {
  test('takes variables and the values of a command, and its commit holds neither', async () => {
    const files = {
      ...chart({ api: workload('api', { container: [reading()] }), settings: settings() }, 'podAnnotations: {}\n'),
      'env.yaml': 'image:\n  repository: ${REGISTRY}/shop/api\n  tag: old\nsettings:\n  a: ${TEXT}\n  b: file\n',
    };
    const bumped = (b) => {
      const values = ['env.yaml', { command: ['echo', `settings: {b: ${b}}`] }];
      return bump(release(files, { ...chartSource({ values }), images: [image()], toGit: true, variables }));
    };
    const [one, two] = await Promise.all([bumped('one'), bumped('two')]);
    expect(one.manifests.find(({ object }) => object.kind === 'ConfigMap').object.data).toEqual({ a: '8', b: 'one' });
    expect(filesOf(one)['env.yaml']).toContain('repository: ${REGISTRY}/shop/api\n  tag: "12e4567');
    expect(filesOf(one)).toEqual(filesOf(two));
    expect(checksums(one)).not.toEqual(checksums(two));
  });
});

test.each([
  [{ delivery: 'flux', variables: { A: 1 } }, 'postBuild.substitute'],
  [{ delivery: 'argocd', secrets: { a: { b: { env: 'B' } } } }, 'SealedSecret'],
  [{ delivery: 'flux', manifests: { chart: 'c', values: { command: ['x'] } } }, 'valuesFrom'],
  [{ variables: { 'a-b': 1 } }, 'underscores'],
  [{ secrets: { Keys: {} } }, 'lower-case'],
  [{ secrets: { a: { b: { env: 'B', file: 'b' } } } }, 'exactly one'],
  [{ notify: { url: 'http://127.0.0.1', on: 'undon' } }, '"undone"'],
])('%j is refused', async (given, remedy) => {
  const text = JSON.stringify({ name: 'shop', environments: { live: { manifests: 'deploy', ...given } } });
  const config = join(write(scratch(), { 'ship.yaml': text }), 'ship.yaml');
  await expect(loadProject({ config })).rejects.toMatchObject({ failure: { remedy: expect.stringContaining(remedy) } });
});
