import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toYaml } from '../../src/manifests/print.js';
import { render } from '../../src/manifests/render.js';
import { safe } from '../../src/report/safe-text.js';
import { UsageError } from '../../src/system/errors.js';
import { redact } from '../../src/system/redact.js';
import { withProgram } from '../support/sandbox.js';
import { kubectlReads } from '../system/yaml/kubectl.js';
import { object, printing, release } from './release.js';

const places = (manifests) =>
  manifests.map(({ object, file, line }) => `${object.kind}/${object.metadata.name} ${file}:${line}`);
const paths = (...list) => ({ sources: list.map((path) => ({ source: 'path', path })) });

test('folders are read in name order, with lists opened and other files left alone', async () => {
  const input = release({
    'b/c.YML': `# note\n${object('Service', 'one')}---\n---\n${object('Service', 'two')}`,
    'a.json': JSON.stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'json' } }),
    'list.yaml':
      'apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: x}\n- metadata: {name: z}\n---\nkind: List\nitems:\n',
    'named.yaml': object('AllowList', 'custom', '', 'example.com/v1'),
    'empty.yaml': '',
    'README.md': 'text',
    'ship.yaml': 'name: billing',
    '.github/ci.yaml': 'on: push',
  });
  expect(places(await render(input))).toEqual([
    'Pod/json a.json:1',
    'Service/one b/c.YML:2',
    'Service/two b/c.YML:8',
    'ConfigMap/x list.yaml:4',
    'ConfigMap/z list.yaml:5',
    'AllowList/custom named.yaml:1',
  ]);
});

test('a file reached twice, or through a loop of links, counts once', async () => {
  const input = release({ 'a/s.yaml': object('Service', 'one') }, paths('a', 'a/s.yaml'));
  symlinkSync('.', join(input.dir, 'a/loop'));
  symlinkSync('s.yaml', join(input.dir, 'a/t.yaml'));
  expect(places(await render(input))).toEqual(['Service/one a/s.yaml:1']);
});

test('a command runs in the folder and is told the release', async () => {
  const script = `console.log(JSON.stringify({ apiVersion: 'v1', kind: 'Service', metadata: { name: process.env.SHIP_RELEASE, namespace: process.env.SHIP_NAMESPACE } }))`;
  const input = release(
    { 'render.js': script },
    { sources: [{ source: 'command', command: [process.execPath, 'render.js'] }] },
  );
  expect((await render(input))[0].object.metadata).toEqual({ name: 'billing', namespace: 'shop' });
});

test('stringData becomes data, and every value is concealed', async () => {
  const rest = `data: {a: ${btoa('from-data')}, b: b2xk}\nstringData: {b: from-string, c: }\n`;
  const [{ object: secret }] = await render(release({ 's.yaml': object('Secret', 's', rest) }));
  expect(secret).toEqual({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 's' },
    data: { a: btoa('from-data'), b: btoa('from-string'), c: '' },
  });
  expect(redact(`from-data from-string ${btoa('from-string')}`)).toBe('*** *** ***');
});

test('generateName gives a name that a new image leaves the same, and another command does not', async () => {
  const pod = (image, command) =>
    `apiVersion: v1\nkind: Pod\nmetadata: {generateName: task-}\nspec: {containers: [{image: ${image}, command: [${command}]}]}\n`;
  const found = await render(release({ 'a.yaml': [pod('a', 'up'), pod('b', 'up'), pod('a', 'down')].join('---\n') }));
  const [first, second, third] = found.map(({ object }) => object.metadata.name);
  expect(first).toMatch(/^task-[0-9a-f]{5}$/);
  expect([second === first, third === first]).toEqual([true, false]);
});

const service = object('Service', 's');
test.each([
  ['no kind', `${service}---\napiVersion: v1\nmetadata: {name: a}`, 'has no kind', 6],
  ['no apiVersion', 'kind: Service\nmetadata: {name: a}', 'has no apiVersion', 1],
  ['no name', 'apiVersion: v1\nkind: Pod\nmetadata: {generateName: ""}', 'has no metadata.name', 1],
  ['a number for a name', object('Service', 123), 'metadata.name is not text', 1],
  ['a boolean for a namespace', `${service}  namespace: no`, 'metadata.namespace is not text', 1],
  ['a bad list item', 'kind: List\nitems:\n\n- kind: Service', 'has no apiVersion', 4],
  ['a bare list', '- a', 'found a list', 1],
  ['a forgotten ---', service + service, 'Two objects', 6],
  ['a number in stringData', object('Secret', 's', 'stringData: {pin: 1234}'), 'stringData.pin is not text', 1],
  ['an integer that would be rounded', `${service}id: 9007199254740993\nmore: 1`, 'too large', 5],
])('a file with %s is refused with its line', async (_name, text, message, line) => {
  const error = await render(release({ 'a.yaml': text })).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.failure).toMatchObject({ file: 'a.yaml', line, message: expect.stringContaining(message) });
});

test.each([
  ['a missing path', { 'deploy/a.yaml': service }, paths('deplyo'), { remedy: 'Did you mean "deploy"?' }],
  ['a path under a file', { 'a.yaml': service }, paths('a.yaml/b/c'), { file: 'a.yaml/b/c' }],
  ['an empty folder', { 'a.yaml': '# nothing' }, {}, { reason: 'NoManifests' }],
  ['a silent command', {}, { sources: [printing('')] }, { reason: 'NoManifests' }],
  ['a nested kustomization', { 'a/kustomization.yaml': '' }, {}, { reason: 'NestedSource', file: 'a' }],
  ['a nested chart', { 'a/Chart.yaml': '' }, {}, { reason: 'NestedSource', file: 'a' }],
  [
    '20,001 objects',
    { 'a.yaml': service, 'b.yaml': `${service}---\n`.repeat(20_000) },
    {},
    { reason: 'TooManyObjects' },
  ],
])('%s is refused', async (_name, files, more, failure) => {
  const error = await render(release(files, more)).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.failure).toMatchObject(failure);
});

withProgram('kubectl')('printed objects', () => {
  test('read back the same, and hold no command for a CI runner', async () => {
    const texts = ['0644', 'on', '12e4567', 'a\n::error::b\n', '##[group]c', '\u001b[2J\u202e'];
    const objects = texts.map((text) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'a' },
      data: { text },
    }));
    const printed = toYaml(objects);
    expect(await kubectlReads(printed)).toEqual(objects);
    expect(safe(printed)).toBe(printed);
  });
});
