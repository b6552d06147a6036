import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { diffLines } from 'diff';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { splitReference } from '../../src/image/image.js';
import { bump } from '../../src/manifests/bump.js';
import { render } from '../../src/manifests/render.js';
import { corpus, exhaustive, withCorpus, withProgram } from '../support/sandbox.js';
import { kubectlReads } from '../system/yaml/kubectl.js';
import { digest, image, imagesOf, release } from './release.js';

const each = (folder, names) => names.split(' ').map((name) => `${folder}/${name}`);
const within = (folder, pattern) =>
  each(
    folder,
    readdirSync(join(corpus, folder))
      .filter((name) => pattern.test(name))
      .join(' '),
  );

const kustomizations = () =>
  exhaustive
    ? [
        ...each('podinfo', 'kustomize deploy/overlays/dev deploy/overlays/staging deploy/overlays/production'),
        ...each('podinfo/deploy/bases', 'backend frontend cache'),
        ...each('microservices-demo/kustomize', '. base components/network-policies'),
        ...within('microservices-demo/kustomize/tests', /with-all-components/),
        ...each('argo-cd-examples', 'guestbook crd-creation'),
        ...each(
          'flux-example',
          'apps/staging apps/production apps/base/podinfo infrastructure/controllers infrastructure/configs',
        ),
      ]
    : ['podinfo/deploy/overlays/dev'];
const charts = [
  ['podinfo/charts/podinfo', ['podinfo/charts/podinfo/values-prod.yaml']],
  ...(exhaustive
    ? ['podinfo/charts/podinfo', 'microservices-demo/helm-chart', 'argo-rollouts-examples/helm-blue-green'].map(
        (chart) => [chart, []],
      )
    : []),
];
const plain = () =>
  exhaustive
    ? [
        ...each('podinfo/deploy', 'webapp secure'),
        ...each('argo-cd-examples', 'hook hook-and-deployment sync-waves'),
        ...[
          'podinfo-cronjobs',
          'microservices-demo/release',
          'argo-rollouts-examples/rollout-bluegreen.yaml',
          'sock-shop/manifests',
        ],
        ...[
          'voting-app/k8s-specifications',
          'kubernetes-examples',
          'ingress-nginx',
          'kube-prometheus/manifests',
          'crds',
        ],
        ...['staging', 'production'].flatMap((name) => within(`flux-example/clusters/${name}`, /\.yaml$/)),
        ...each('overcommit', 'config/crd/bases hack'),
        ...within('overcommit/test/e2e/kuttl', /^\d|^[a-z-]+$/).map((folder) => `${folder}/00-setup.yaml`),
      ]
    : ['podinfo-cronjobs', 'microservices-demo/release'];

const output = async (...command) => (await execa(command[0], command.slice(1), { cwd: corpus })).stdout;
const from = (source) => release({}, { dir: corpus, sources: [source], firstChecksum: async () => false });

function withoutStringData({ stringData, ...object }) {
  const encoded = Object.entries(stringData ?? {}).map(([key, value]) => [key, btoa(value)]);
  return stringData ? { ...object, data: Object.fromEntries(encoded) } : object;
}

/** Renders as `theirs` does. Then bumps each repository alone, and gives the lines that were edited. */
async function check(source, theirs) {
  const manifests = await render(from(source));
  expect(manifests.length).toBeGreaterThan(0);
  expect(manifests.map(({ object }) => object)).toEqual((await theirs).map(withoutStringData));
  const before = imagesOf({ manifests });
  const all = [...new Set(before.map((reference) => splitReference(reference).repository))];
  const results = [];
  for (const repository of exhaustive ? all : all.slice(0, 1)) {
    const moved = `${repository}:12e4567@${digest}`;
    const result = await bump({ ...from(source), images: [image({ repository })] });
    const after = before.map((reference) => (splitReference(reference).repository === repository ? moved : reference));
    expect(imagesOf(result)).toEqual(after);
    const edits = await result.shownEdits();
    const parts = edits.flatMap((edit) => diffLines(edit.before, edit.after));
    const lines = (side) => parts.filter((part) => part[side]).flatMap(({ value }) => value.trimEnd().split('\n'));
    const uses = after.filter((reference) => reference === moved).length;
    results.push({
      repository,
      moved,
      uses,
      paths: edits.map(({ path }) => path),
      added: lines('added'),
      removed: lines('removed'),
    });
  }
  return results;
}

withCorpus('the corpus', () =>
  withProgram(
    'kubectl',
    'kustomize',
    'helm',
  )('beside the usual tools', () => {
    test.each(plain())(
      '%s renders as for kubectl, and a bump changes only the lines of that image',
      { timeout: 300_000 },
      async (path) => {
        for (const { repository, moved, uses, added, removed } of await check(
          { source: 'path', path },
          kubectlReads('', join(corpus, path)),
        )) {
          expect(added).toEqual(Array(uses).fill(expect.stringContaining(moved)));
          expect(removed).toEqual(Array(uses).fill(expect.stringContaining(repository)));
        }
      },
    );

    test.each(kustomizations())(
      '%s renders as for kustomize, and a bump only adds to its images',
      { timeout: 300_000 },
      async (path) => {
        for (const { repository, paths, added, removed } of await check(
          { source: 'path', path },
          output('kustomize', 'build', path).then(kubectlReads),
        )) {
          expect([paths, removed]).toEqual([[join(path, 'kustomization.yaml')], []]);
          expect(added.map((line) => line.trim())).toEqual([
            'images:',
            `- name: "${repository}"`,
            'newTag: "12e4567"',
            `digest: "${digest}"`,
          ]);
        }
      },
    );

    test.each(charts)(
      '%s with %j renders as for Helm, and a bump changes only a tag',
      { timeout: 300_000 },
      async (chart, values) => {
        const flags = ['--namespace=shop', '--skip-tests', ...values.map((file) => `--values=${file}`)];
        const theirs = output('helm', 'template', 'billing', chart, ...flags).then(kubectlReads);
        for (const { added, removed } of await check({ source: 'chart', chart, values, set: {} }, theirs)) {
          // This chart's one tag is that of all its services, so one alone is bumped in memory.
          const tags = chart.startsWith('microservices-demo') ? [] : [expect.stringMatching(/^ +tag: /)];
          expect([added, removed]).toEqual([tags, tags]);
        }
      },
    );
  }),
);
