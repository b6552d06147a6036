import { describe, expect, test } from 'vitest';
import { relationOf } from '../../../src/delivery/helm/definitions.js';
import { unknownFields, withoutPath } from '../../../src/delivery/helm/dry-run.js';
import { mayBeOverwritten } from '../../../src/delivery/helm/hook-configuration.js';
import { whyNotBack, whyStays } from '../../../src/delivery/helm/plan.js';
import { manifestWith } from '../../../src/delivery/helm/records.js';
import { mayPass } from '../../../src/delivery/helm/run.js';
import { originalOf } from '../../../src/manifests/chart/amendments.js';
import { readOutput } from '../../../src/manifests/chart/output.js';
import { crd } from '../../support/in-process.js';
import { configMap, job, yamlOf } from '../../support/releases.js';

const release = { namespace: 'home', name: 'shop' };
const withMetadata = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });
const of = (name, object = configMap('a'), more = {}) =>
  withMetadata(object, {
    annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': 'home', ...more },
  });

test('an amended manifest holds just the objects asked for, and gives back every byte', () => {
  let seed = 7;
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  const texts = ['plain', 'two\nlines\n', '---\n# Source: x\n', 'kept\n\n', '$& é'];
  const some = () => [...'abcde'].flatMap((name) => (random(3) ? configMap(name, { key: texts[random(5)] }) : []));
  const list = (items) => ({ apiVersion: 'v1', kind: 'List', items });
  const content = (objects) => objects.map(({ metadata, data }) => [metadata.name, data.key]).sort();
  for (let round = 0; round < 200; round++) {
    const documents = random(4) ? some() : [list(some())];
    const original = documents.map((object) => `---\n# Source: shop/templates/a.yaml\n${yamlOf([object])}`).join('');
    let manifest = original;
    for (const objects of [some(), some()]) {
      const placed = objects.map((object) => withMetadata(object, { namespace: 'home' }));
      manifest = manifestWith(manifest, placed, 'home');
      expect(content(readOutput(manifest, { shown: '.' }).map(({ object }) => object))).toEqual(content(objects));
      expect(originalOf(manifest)).toBe(original);
    }
  }
});

test.each([
  [of('shop'), undefined],
  [of('other'), /Helm release "other"/],
  [of('shop', undefined, { 'argocd.argoproj.io/tracking-id': 'app:x' }), /Argo CD/],
  [configMap('a'), /marks/],
  [of('shop', undefined, { 'helm.sh/resource-policy': 'keep' }), /marked/],
  [
    withMetadata(of('shop'), { ownerReferences: [{ kind: 'Vault', name: 'v', controller: true }] }),
    /Vault\/v controls/,
  ],
  [of('shop', { ...configMap('a'), kind: 'PersistentVolumeClaim' }), /never deletes/],
])('whether an object that left the chart stays: %#', (live, reason) => {
  expect(whyStays(live, configMap('a'), release)).toEqual(reason && expect.stringMatching(reason));
});

test.each([
  [{ wanted: job('old') }, /has run/],
  [{ wanted: job('same'), stored: job('same') }, /^$/],
  [{ wanted: job('same'), stored: job('same'), live: job('same') }, undefined],
  [{ wanted: configMap('a') }, undefined],
  [{ wanted: configMap('a'), live: of('other') }, /"other"/],
  [{ wanted: crd('A', 'b.c'), live: crd('A', 'b.c', undefined, ['v1', 'v2']) }, /versions/],
])('whether a rollback leaves an object alone: %#', (write, reason) => {
  expect(whyNotBack(write, release)).toEqual(reason && expect.stringMatching(reason));
});

test.each([
  ['pre-install,pre-upgrade', '', true],
  ['pre-install', '', false],
  ['post-upgrade', 'before-hook-creation,hook-succeeded', false],
])('whether a %s hook with the policy "%s" is restored', (events, policy, expected) => {
  const annotations = { 'helm.sh/hook': events, 'helm.sh/hook-delete-policy': policy };
  const [hook, running] = [configMap('a'), job('a')].map((object) => withMetadata(object, { annotations }));
  expect([mayBeOverwritten(hook, hook), mayBeOverwritten(running, running)]).toEqual([expected, false]);
});

describe('a CRD of crds/', () => {
  const [size, text] = [{ type: 'integer' }, { type: 'string', enum: ['a'] }];
  test.each([
    ['same', { size, text }, ['v1']],
    ['extends', { size, text, more: size }, ['v1']],
    ['extends', { size, text: { ...text, enum: ['a', 'b'] } }, ['v1']],
    ['extends', { size, text }, ['v1', 'v2']],
    ['differs', { size, more: size, yetMore: size }, ['v1']],
    ['differs', { size: text, text }, ['v1']],
    ['differs', { size: { ...size, maximum: 3 }, text }, ['v1']],
    ['differs', { size, text }, ['v2', 'v3']],
  ])('%s: %j in %j', (relation, properties, versions) => {
    expect(relationOf(crd('A', 'b.c', properties, versions), crd('A', 'b.c', { size, text }))).toBe(relation);
  });
});

test('unknown fields are found by what the server says', () => {
  const message = `failed to create typed patch object (a/b; apps/v1, Kind=Deployment): errors:
  .metadata.app.kubernetes.io/name: field not declared in schema
  .spec.containers[name="a b"].ports[containerPort=80,protocol="TCP"].path: field not declared in schema
  strict decoding error: unknown field "spec.containers[0].size"`;
  const object = {
    metadata: { name: 'b', 'app.kubernetes.io/name': 'b' },
    spec: { containers: [{ name: 'a b', size: 1, ports: [{ containerPort: 80, path: '/' }] }] },
  };
  expect(unknownFields(message, object).reduce(withoutPath, object)).toEqual({
    metadata: { name: 'b' },
    spec: { containers: [{ name: 'a b', ports: [{ containerPort: 80 }] }] },
  });
});

test.each([
  [['200 OK', '503 Service Unavailable', '404 Not Found', '200 OK'], '', true],
  [['429 Too Many Requests'], '', true],
  [[''], '', true],
  [['200 OK'], 'unexpected error when reading response body', true],
  [['503 Service Unavailable', '422 Unprocessable Entity'], '', false],
  [['500 Internal Server Error'], 'failed to create typed patch object', false],
  [['200 OK', '404 Not Found'], '', false],
])('whether Helm is run again after %j %s', (statuses, message, expected) => {
  const start = 'I1229 03:57:24.554931   12064 round_trippers.go:632]';
  const formats = [
    (status) => `${start} "Response" verb="GET" url="https://host:443/api" status="${status}" milliseconds=200`,
    (status) => `${start} GET https://host:443/api ${status} in 200 milliseconds`,
  ];
  for (const format of formats) expect(mayPass(statuses.map(format), message)).toBe(expected);
});
