import { expect, it } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { readStepJob } from '../../src/delivery/apply/job.js';
import { chart, settings } from '../support/chart.js';
import { settingOf, succeed } from '../support/in-process.js';
import { configMap, deployment, job, release, shipJson, yamlOf } from '../support/releases.js';
import { withCluster, withProgram } from '../support/sandbox.js';
import { ship } from '../support/ship.js';

const rendered = async (shop, ...args) =>
  parseAllDocuments((await ship(shop, ['render', ...args])).stdout).map((document) => document.toJSON());
const withChart = (templates, environment = {}, source = {}) =>
  release([], { manifests: { chart: 'chart', ...source }, files: chart(templates, 'colour: red'), ...environment });

withProgram('helm')('a chart', () => {
  it.concurrent('is told offline of the stable kinds, and of those that ship.yaml adds', async () => {
    const has = (kind) => `{{ .Capabilities.APIVersions.Has "${kind}" | quote }}`;
    const data = `{ a: ${has('policy/v1/PodDisruptionBudget')}, b: ${has('x.example/v1')}, c: ${has('y.example/v1')}, d: {{ .Capabilities.KubeVersion.Version }} }`;
    const shop = await withChart(
      { settings: settings(data) },
      {},
      { apiVersions: 'x.example/v1/Thing', kubeVersion: '1.31.2' },
    );
    expect((await rendered(shop))[0].data).toEqual({ a: 'true', b: 'true', c: 'false', d: 'v1.31.2' });
  });

  withCluster('in a cluster', () => {
    it.concurrent.for(['apply', 'helm'])(
      'under %s knows its revision, and gets integers as they are',
      async (delivery) => {
        const data =
          '{ seen: "{{ .Release.IsUpgrade }} {{ .Release.Revision }} {{ .Values.colour }} {{ .Values.a.size }}" }';
        const shop = await withChart({ settings: settings(data) }, { delivery }, { set: { 'a.size': 1048576 } });
        const seen = async (...flags) => [
          (await succeed(shop, ...flags)).outcome,
          (await shop.get('configmap/settings')).data.seen,
        ];
        expect(await seen()).toEqual(['deployed', 'false 1 red 1048576']);
        expect(await seen()).toEqual(['unchanged', 'false 1 red 1048576']);
        await shop.publish('Blue', { 'chart/values.yaml': 'colour: blue' });
        expect(await seen()).toEqual(['deployed', 'true 2 blue 1048576']);
        expect(await seen()).toEqual(['unchanged', 'true 2 blue 1048576']);
      },
    );

    it.concurrent('under apply keeps a password that it drew, also inside a value that changes', async () => {
      const login = `{{ $word := printf "%s %s" (randAlphaNum 8) (randAlphaNum 8) }}
{ apiVersion: v1, kind: Secret, metadata: { name: login }, stringData: { word: "{{ $word }}", url: "postgres://shop:{{ $word }}@{{ .Values.colour }}" } }`;
      const shop = await withChart({ login });
      await succeed(shop);
      const { word } = (await shop.get('secret/login')).data;
      await shop.publish('Blue', { 'chart/values.yaml': 'colour: blue' });
      await succeed(shop);
      expect((await shop.get('secret/login')).data).toEqual({ word, url: btoa(`postgres://shop:${atob(word)}@blue`) });
    });
  });
});

withProgram('kustomize')('a kustomization', () => {
  it.concurrent('reads a file outside its folder once ship.yaml allows it, as the refusal says', async () => {
    const files = {
      'app.env': 'colour=red\n',
      'deploy/kustomization.yaml': 'configMapGenerator: [{ name: a, envs: [../app.env] }]',
    };
    const manifests = { kustomize: 'deploy', loadRestrictor: 'none' };
    const [plain, allowed] = await Promise.all([release([], { files }), release([], { files, manifests })]);
    expect((await shipJson(plain, 'render')).failure.remedy).toContain('{ kustomize: deploy, loadRestrictor: none }');
    expect((await rendered(allowed))[0].data).toEqual({ colour: 'red' });
  });

  it.concurrent("gives a step's Job the image that it renames", async () => {
    const files = {
      'base/job.yaml': yamlOf([job('migrate', { image: 'app:latest' })]),
      'base/kustomization.yaml': 'images: [{ name: app, newName: between }]',
      'deploy/kustomization.yaml': 'resources: [../base]\nimages: [{ name: between, newName: registry.example/shop }]',
    };
    const { project } = await settingOf(await release([], { files }), {});
    const image = { name: 'shop', repository: 'registry.example/shop', match: [], tag: 'new' };
    const { spec } = await readStepJob(
      'base/job.yaml',
      [image],
      { ...project, images: [image] },
      { release: { name: 'a', namespace: 'a' } },
    );
    expect(spec.template.spec.containers[0].image).toBe('registry.example/shop:new');
  });
});

it('a variable that equals the image moves with it, another tag is named, and a workload can do without the checksum', async () => {
  const image = 'registry.example/shop';
  const env = ['old', 'older'].map((name) => ({ name, value: `${image}:${name}` }));
  const web = deployment('web', { image: `${image}:old`, env, envFrom: [{ configMapRef: { name: 'settings' } }] });
  web.metadata.annotations = { 'ship/checksum': 'false' };
  const config = { name: 'shop', images: [{ repository: image }], environments: { test: { manifests: 'deploy' } } };
  const shop = await release([web, configMap('settings')], { files: { 'ship.yaml': stringify(config) } });
  const { stdout, stderr } = await ship(shop, ['render', '--image', `shop=${image}:new`]);
  const { metadata, spec } = parseAllDocuments(stdout)
    .map((one) => one.toJSON())
    .find(({ kind }) => kind === 'Deployment').spec.template;
  expect([spec.containers[0].env.map(({ value }) => value), metadata.annotations]).toEqual([
    [`${image}:new`, `${image}:older`],
    undefined,
  ]);
  expect(stderr).toContain(`keeps ${image}:older in older`);
});
