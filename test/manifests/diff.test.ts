import { applyPatch } from 'diff';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sameContent } from '../../src/kubernetes/objects/server-set.js';
import { diffFiles, diffObjects } from '../../src/manifests/diff.js';
import { object } from './release.js';

const diff = (before, after) => diffFiles([{ path: 'a.yaml', before, after }]);

describe('files', () => {
  test('a diff is unified', () => {
    expect(diff('a: 1\r\nb: 2\r\n', 'a: 1\r\nb: 3\r\n')).toBe(
      '--- a/a.yaml\n+++ b/a.yaml\n@@ -1,2 +1,2 @@\n a: 1\n-b: 2\n+b: 3\n',
    );
    expect(diff(null, 'a: 1\n')).toBe('--- /dev/null\n+++ b/a.yaml\n@@ -0,0 +1,1 @@\n+a: 1\n');
  });

  test('any diff applies', () => {
    const text = fc.string({ unit: fc.constantFrom('a\n', 'b\n', 'c\n', 'a\n'.repeat(8), 'd', '\n'), maxLength: 20 });
    const property = fc.property(text, text, (before, after) => {
      expect(applyPatch(before, diff(before, after))).toBe(after);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test('a diff too tangled to shorten still applies', () => {
    const lines = Array.from({ length: 10_000 }, (_, index) => `${index}\n`);
    const [before, after] = [lines.join(''), lines.toReversed().join('')];
    expect(applyPatch(before, diff(before, after))).toBe(after);
  });

  // The value is too short for `addSecret`, so only the masking can hide it.
  const pod = 'kind: Pod, image: old';
  test.each([
    ['the next document', `image: old\n---\nstringData: {k: pw1}\n${object('Secret', 's')}`],
    [
      'a block and a comment',
      `${object('Secret', 's', 'stringData:\n  k: |\n    pw1\n  # k: pw1\n')}---\nimage: old\n`,
    ],
    ['a List', `kind: List\nitems:\n- {kind: Secret, data: {k: pw1}} # was pw1\n- {${pod}}\n`],
    ['an anchor outside it', `kind: List\nitems:\n- {${pod}, x: &p pw1}\n- {kind: Secret, data: {k: *p}}\n`],
    ['one line of JSON', '{"kind":"List","items":[{"kind":"Secret","data":{"k":"pw1"}},{"image":"old"}]}'],
  ])('a Secret in %s is not shown', (_name, before) => {
    const shown = diff(before, before.replace('old', 'new'));
    expect(shown).toMatch(/^\+.*new/m);
    expect(shown).toContain('***');
    expect(shown).not.toContain('pw1');
  });
});

describe('objects', () => {
  const make = (kind, rest = {}, metadata = {}) => ({
    apiVersion: 'v1',
    kind,
    metadata: { name: 'a', ...metadata },
    ...rest,
  });

  test("the server's and ship's marks are no difference", () => {
    const annotations = {
      'kubectl.kubernetes.io/last-applied-configuration': '{}',
      'deployment.kubernetes.io/revision': '2',
      'ship/commit': 'abc',
    };
    const marks = { uid: 'u', resourceVersion: '1', generation: 2, creationTimestamp: 't', managedFields: [] };
    const live = make(
      'Service',
      { status: {}, spec: { b: 1, a: 2 } },
      { ...marks, annotations, labels: { 'ship/release': 'r' } },
    );
    const wanted = make('Service', { spec: { a: 2, b: 1 } }, { namespace: undefined });
    expect([sameContent(live, wanted), diffObjects(live, wanted)]).toEqual([true, '']);
  });

  test('a mark in a pod template is one', () => {
    const [before, after] = ['1', '2'].map((at) =>
      make('X', { template: { metadata: { annotations: { 'ship/at': at } } } }),
    );
    expect(sameContent(before, after)).toBe(false);
    expect(diffObjects(before, after)).toContain('-      ship/at: "1"\n+      ship/at: "2"\n');
  });

  test('a long value differs by line', () => {
    const [before, after] = ['b', 'c'].map((line) => make('ConfigMap', { data: { file: `a\n${line}\n` } }));
    expect(diffObjects(before, after)).toContain('     a\n-    b\n+    c\n');
  });

  test("a Secret's changed keys are named, and no value is shown", () => {
    const copy = { annotations: { 'tool/original': '{"data":{"same":"pw1"}}' } };
    const before = make('Secret', { data: { same: 'pw1', changed: 'pw2', gone: 'pw3' } }, copy);
    const after = make('Secret', { data: { same: 'pw1', changed: 'pw4' }, stringData: { added: 'pw5' } }, copy);
    const changed = diffObjects(before, after).match(/^[-+] +\w+/gm);
    expect(changed).toEqual(['-  changed', '-  gone', '+  changed', '+  added']);
    const all = diffObjects(before, after) + diffObjects(undefined, after) + diffObjects(before, undefined);
    expect(all).toContain('-  same:');
    expect(all).not.toMatch(/pw\d/);
  });

  test.each([
    ['secretRef', 'secretRef', false],
    ['secretRef', 'configMapRef', false],
    ['configMapRef', 'secretRef', false],
    ['configMapRef', 'configMapRef', true],
  ])('checksums from a %s to a %s are shown: %s', (from, to, shown) => {
    const workload = (reference, hash) => {
      const metadata = { annotations: { 'checksum/config': hash, 'checksum/chart': 'hash0', note: 'kept' } };
      const spec = { containers: [{ envFrom: [{ [reference]: { name: 'a' } }] }] };
      return make('Deployment', { spec: { template: { metadata, spec } } });
    };
    const text = diffObjects(workload(from, 'hash1'), workload(to, 'hash2'));
    expect(text).toMatch(/^- +checksum\/config.*\n\+ +checksum\/config.*\n +note: kept/m);
    expect(text.match(/hash\d/g)).toEqual(shown ? ['hash0', 'hash1', 'hash2'] : null);
  });
});
