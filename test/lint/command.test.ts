import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { lintFiles, releasesIn } from '../../src/lint/lint-files.js';
import { yamlOf } from '../support/releases.js';
import { corpus, scratch, withCorpus, withProgram } from '../support/sandbox.js';
import { ship } from '../support/ship.js';
import { edited } from './sound.js';

function folder(files) {
  const dir = scratch();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  return dir;
}

const lint = (dir, ...paths) => lintFiles(releasesIn(paths, dir), { dir, namespace: 'shop', release: 'shop' });
const linesOf = ({ findings }) => Object.fromEntries(findings.map(({ rule, line }) => [rule, line]));

const POD = `# A comment
---
apiVersion: v1
kind: Pod
metadata:
  name: image
spec:
  containers:
    - {name: first, image: "registry.invalid/a:1", resources: {limits: {memory: 1Gi}}}

    # The second
    - name: image
      command:
        - |
          image: not this one
      image:
        registry.invalid/b
      resources:
        requests:
          memory: 1Gi
          cpu: 2
        limits: &limits
          cpu: 1
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: a}
  - apiVersion: v1
    kind: Secret
    metadata: {name: b}
    stringData: {key: value}
`;
const LINES = { 'image-tag': 16, 'request-above-limit': 21, 'memory-limit': 22, 'plain-secret': 34 };

test.each([
  ['as written', POD],
  ['with CRLF and a BOM', `\uFEFF${POD.replaceAll('\n', '\r\n')}`],
  ['as UTF-16', Buffer.from(`\uFEFF${POD}`, 'utf16le')],
])('a finding has the line of its field in a file %s', async (_, text) => {
  expect(linesOf(await lint(folder({ 'pod.yaml': text }), 'pod.yaml'))).toEqual(LINES);
});

test('a finding has the line of its field in JSON', async () => {
  const text = JSON.stringify(
    { apiVersion: 'v1', kind: 'List', items: edited({ 'hpa.spec.minReplicas': 11 }) },
    null,
    2,
  );
  const { 'hpa-range': line } = linesOf(await lint(folder({ 'all.json': text }), '.'));
  expect(text.split('\n')[line - 1]).toContain('"minReplicas": 11');
});

test('a Secret that SOPS encrypted needs no key, and is not plain', async () => {
  const secret =
    'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata:\n  key: ENC[AES256_GCM,data:AAAA,type:str]\n';
  const dir = folder({ 'db.yaml': `${secret}sops:\n  mac: ENC[AES256_GCM,data:BBBB,type:str]\n` });
  expect(await lint(dir, '.')).toEqual({ objects: 1, findings: [] });
});

withProgram('helm')('a chart', () => {
  test('that requires the tag which ship sets is checked all the same', async () => {
    const dir = folder({
      'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0',
      'chart/values.yaml': 'image: {repository: registry.invalid/b, tag: ""}',
      'chart/templates/pod.yaml': POD.split('---\n')[1].replace(
        'registry.invalid/b',
        '{{ .Values.image.repository }}:{{ required "a tag" .Values.image.tag }}',
      ),
    });
    const images = [{ name: 'b', repository: 'registry.invalid/b', match: [], bump: { digest: true } }];
    const { findings } = await lintFiles(releasesIn(['chart'], dir), {
      dir,
      namespace: 'shop',
      release: 'shop',
      images,
    });
    expect(findings.map(({ rule }) => rule)).toEqual(['request-above-limit', 'memory-limit']);
  });
});

withProgram('kubectl')('kustomizations', () => {
  test('are each a release, and report a fault of their base once, at its line there', async () => {
    const added = { name: 'added', image: 'registry.invalid/c:1', resources: { limits: { memory: '1Gi' } } };
    const patch = JSON.stringify([{ op: 'add', path: '/spec/containers/0', value: added }]);
    const dir = folder({
      'base/pod.yaml': POD.split('---\n')[1],
      'base/kustomization.yaml': 'resources: [pod.yaml]',
      'a/kustomization.yaml': 'resources: [../base]',
      'b/kustomization.yaml': JSON.stringify({ resources: ['../base'], patches: [{ target: { kind: 'Pod' }, patch }] }),
    });
    const { objects, findings } = await lint(dir, 'a', 'b');
    expect(objects).toBe(2);
    expect(findings.map(({ file, line }) => `${file}:${line}`)).toEqual(
      [19, 14, 20].map((line) => `base/pod.yaml:${line}`),
    );
  });
});

test('with paths it needs neither ship.yaml nor Git, and says one line of sound manifests', async () => {
  const dir = folder({ 'all.yaml': yamlOf(edited({ 'main.resources.limits.cpu': '250m' })) });
  expect(await ship(dir, ['lint', '.'])).toMatchObject({
    exitCode: 0,
    stdout: 'No findings in 6 objects.\n',
    stderr: '',
  });
  expect((await ship(dir, ['lint', '.', '--notes', '-o', 'markdown'])).stdout).toContain('#### note: `cpu-throttling`');
});

test('errors exit 1, and SARIF names files from the root of the repository', async () => {
  const dir = folder({ '.git/HEAD': '', 'app/my pod.yaml': POD });
  const { exitCode, stdout, stderr } = await ship(join(dir, 'app'), ['lint', 'my pod.yaml', '-o', 'sarif']);
  const { version, runs } = JSON.parse(stdout);
  const [{ ruleIndex, ...first }] = runs[0].results;
  expect([exitCode, version, runs[0].tool.driver.rules[ruleIndex].id]).toEqual([1, '2.1.0', 'request-above-limit']);
  expect(first).toMatchObject({
    level: 'error',
    locations: [{ physicalLocation: { artifactLocation: { uri: 'app/my%20pod.yaml' }, region: { startLine: 21 } } }],
  });
  expect(stderr).toMatch(/my pod.yaml:21: Pod\/image: .*\n +Fix: Lower the request/);
});

test('a file that cannot be read exits 2, and SARIF does not claim a clean run', async () => {
  const { exitCode, stdout, stderr } = await ship(folder({ 'a.yaml': 'a: [' }), ['lint', 'a.yaml', '-o', 'sarif']);
  const [run] = JSON.parse(stdout).runs;
  expect([exitCode, run.results, run.invocations[0].executionSuccessful]).toEqual([2, undefined, false]);
  expect(stderr).toContain('a.yaml:1: Not valid YAML');
});

const project = (lint) =>
  folder({
    'ship.yaml': `name: shop\nimages: [{repository: registry.invalid/api}]\nlint:\n  ${lint}\nenvironments: {a: {manifests: k8s}, b: {manifests: k8s}}`,
    'k8s/all.yaml': yamlOf(edited({ 'main.image': 'registry.invalid/api', 'main.lifecycle': undefined })),
  });

test.each([[['--env', 'a']], [['k8s']]])(
  'ship.yaml sets severities and says which images ship tags: lint %j',
  async (args) => {
    const { exitCode, json } = await ship(project('pre-stop: error'), ['lint', ...args, '--output', 'json']);
    expect(exitCode).toBe(1);
    expect(json).toMatchObject({
      outcome: 'failed',
      findings: [{ rule: 'pre-stop', severity: 'error', file: 'k8s/all.yaml' }],
    });
  },
);

test('an unknown rule in ship.yaml is refused, with its line and the nearest', async () => {
  const { exitCode, stderr } = await ship(project('prestop: off'), ['lint', '--env', 'a']);
  expect([exitCode, stderr]).toEqual([
    2,
    'error: ship.yaml:4: there is no lint rule "prestop"\n  Did you mean "pre-stop"?\n',
  ]);
});

const APPLICATIONS = `podinfo/kustomize podinfo/deploy/overlays/dev podinfo/deploy/overlays/staging
  podinfo/deploy/overlays/production podinfo/deploy/webapp podinfo/deploy/secure podinfo/charts/podinfo podinfo-cronjobs
  microservices-demo/release microservices-demo/kustomize microservices-demo/helm-chart
  microservices-demo/kustomize/tests/memorystore-with-all-components
  microservices-demo/kustomize/tests/service-mesh-istio-with-all-components argo-cd-examples/guestbook
  argo-cd-examples/crd-creation argo-cd-examples/hook argo-cd-examples/hook-and-deployment argo-cd-examples/sync-waves
  argo-rollouts-examples/helm-blue-green argo-rollouts-examples/rollout-bluegreen.yaml sock-shop/manifests
  flux-example/apps/staging voting-app/k8s-specifications kubernetes-examples/databases/cassandra
  kubernetes-examples/web/guestbook/all-in-one kubernetes-examples/AI/model-serving-tensorflow
  ingress-nginx/deploy.yaml kube-prometheus/manifests`.split(/\s+/);

withCorpus('the corpus', () => {
  withProgram('helm', 'kubectl')('has no lint error', () => {
    test.each(APPLICATIONS)('in %s', async (path) => {
      const { objects, findings } = await lint(corpus, path);
      expect(objects).toBeGreaterThan(0);
      expect(findings.filter(({ severity }) => severity === 'error')).toEqual([]);
    });
  });
});
