import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { refOf } from '../../../src/kubernetes/objects/object.js';
import {
  changesFromBase,
  diffOf,
  renderingsOf,
  setDriftApart,
  withDriftUndone,
} from '../../../src/operations/preview/diffs.js';
import { imageChangesOf } from '../../../src/operations/preview/images.js';
import { restartsOf } from '../../../src/operations/preview/review.js';
import { configMap, deployment } from '../../support/releases.js';

const update = (before, after) => ({ ...refOf(after), action: 'update' as const, before, after });
const env = (variables) => ({ env: Object.entries(variables).map(([name, value]) => ({ name, value })) });
const changedLines = (changes) =>
  changes.flatMap((change) => diffOf(change).diff.match(/^[-+] .*/gm) ?? []).map((line) => line.replace(/ +/, ' '));

function withChecksum(workload, checksum) {
  const copy = structuredClone(workload);
  copy.spec.template.metadata.annotations = { 'checksum/config': checksum };
  return copy;
}

describe('drift', () => {
  it('is parted from what the branch changes in the same object, variable by variable', () => {
    const base = deployment('api', env({ A: 'one', B: 'one' }), { replicas: 2 });
    const head = deployment('api', env({ A: 'two', B: 'one' }), { replicas: 2 });
    const live = deployment('api', env({ A: 'one', B: 'edited' }), { replicas: 9 });
    const { own, drift } = setDriftApart([update(live, head)], renderingsOf([base], [head], 'shop'));
    expect(changedLines(own)).toEqual(['- value: one', '+ value: two']);
    expect(changedLines(drift)).toEqual(['- replicas: 9', '+ replicas: 2', '- value: edited', '+ value: one']);
  });

  it.each([
    ['create', [], ['a'], 'own'],
    ['create', ['a'], ['a'], 'drift'],
    ['update', [], [], 'own'],
    ['delete', ['a'], [], 'own'],
    ['delete', [], [], 'drift'],
  ] as const)('%s, where the base has %j and the branch %j, is %s', (action, base, head, side) => {
    const change = { ...refOf(configMap('a')), namespace: 'shop', action };
    const objects = (names) => names.map((name) => configMap(name));
    expect(setDriftApart([change], renderingsOf(objects(base), objects(head), 'shop'))).toEqual({
      own: [],
      drift: [],
      [side]: [change],
    });
  });

  it("never takes a branch's change for drift, nor drift alone for a branch's change", () => {
    const leaf = fc.constantFrom('x', 'y', 1);
    const map = (value) => fc.dictionary(fc.constantFrom('a', 'b', 'c'), value, { noNullPrototype: true });
    const tree = map(fc.oneof(leaf, map(leaf)));
    fc.assert(
      fc.property(tree, tree, (one, other) => {
        expect(withDriftUndone({ before: one, after: other, base: one, head: other })).toEqual(one);
        expect(withDriftUndone({ before: one, after: other, base: other, head: other })).toEqual(other);
      }),
      { seed: 7, numRuns: 300 },
    );
  });
});

it('predicts from the base branch alone, and prunes no claim', () => {
  const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' } };
  const base = [configMap('same'), configMap('edited'), configMap('gone'), claim];
  const head = [configMap('same'), configMap('edited', { key: 'other' }), configMap('new')];
  expect(changesFromBase(renderingsOf(base, head, 'shop')).map(({ action, name }) => `${action} ${name}`)).toEqual([
    'update edited',
    'create new',
    'delete gone',
  ]);
});

describe('restarts', () => {
  const api = deployment('api');
  const edited = (spec = {}, kind = 'Deployment') => ({ ...deployment('api', env({ A: 'b' }), spec), kind });

  it.each([
    ['an image', deployment('api', { image: 'localhost/api:2' }), ['new image in container main']],
    ['a variable', edited(), ['new env in container main']],
    [
      'a renamed container',
      deployment('api', { name: 'web' }),
      ['container main is removed', 'container web is added'],
    ],
    ['replicas', deployment('api', {}, { replicas: 5 }), undefined],
    ['a paused Deployment', edited({ paused: true }), undefined],
    ['an OnDelete StatefulSet', edited({ updateStrategy: { type: 'OnDelete' } }, 'StatefulSet'), undefined],
    ['a Job', edited({}, 'Job'), undefined],
  ])('for %s', (_name, after, causes) => {
    expect(restartsOf([update(api, after)], [{ object: after }], 'shop')[0]?.causes).toEqual(causes);
  });

  it('name the configuration behind a checksum, which the diff leaves out', () => {
    const reading = deployment('api', { envFrom: ['used', 'still'].map((name) => ({ configMapRef: { name } })) });
    const workload = update(withChecksum(reading, 'a1'), withChecksum(reading, 'b2'));
    const maps = ['used', 'other'].map((name) => update(configMap(name), configMap(name, { key: 'new' })));
    const manifests = [workload.after, configMap('still'), ...maps.map(({ after }) => after)].map((object) => ({
      object,
    }));
    expect(restartsOf([workload, ...maps], manifests, 'shop')).toEqual([
      { object: 'Deployment/api', causes: ['ConfigMap/used changes'] },
    ]);
    expect(diffOf(workload).diff).toBe('');
  });
});

it("lists an image's change once, a third party's too, and an image that is in no manifest", () => {
  const moved = (name, from, to) => update(deployment(name, { image: from }), deployment(name, { image: to }));
  const own = (name) => ({ image: { name, repository: `localhost/${name}`, tag: '2' }, built: false });
  const changes = [
    moved('api', 'localhost/api:1', 'localhost/api:2'),
    moved('worker', 'localhost/api:1', 'localhost/api:2'),
    moved('cache', 'localhost/redis:7', 'localhost/redis:8'),
  ];
  expect(imageChangesOf(changes, [own('api'), own('tool')])).toEqual([
    { from: 'localhost/api:1', to: 'localhost/api:2', built: false },
    { from: 'localhost/redis:7', to: 'localhost/redis:8' },
    { to: 'localhost/tool:2', built: false },
  ]);
});
