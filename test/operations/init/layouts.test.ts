import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { loadProjects } from '../../../src/config/load.js';
import { shipJson } from '../../support/releases.js';
import { repository } from '../../support/repository.js';
import { corpus, withCorpus, withProgram } from '../../support/sandbox.js';
import { IMAGE, planned } from './planned.js';
import { manifest } from './services.js';

const app = manifest('api', `${IMAGE}:1`);
const FROM = 'FROM scratch\n';

describe('the image', () => {
  it('is built by a Dockerfile in a folder of its own', async () => {
    const { config } = await planned({ 'k8s/app.yaml': app, 'docker/Dockerfile': FROM });
    expect(config.images).toEqual([{ repository: IMAGE, build: { dockerfile: 'docker/Dockerfile' } }]);
  });

  it('is asked for where the manifests hold a placeholder', async () => {
    const files = { 'k8s/app.yaml': manifest('api', 'gcr.io/PROJECT_ID/api:1'), Dockerfile: FROM };
    await expect(planned(files)).rejects.toThrow('the manifests call it gcr.io/PROJECT_ID/api');
    const { config } = await planned(files, { repository: IMAGE });
    expect(config.images).toEqual([{ repository: IMAGE, match: ['gcr.io/PROJECT_ID/api'] }]);
  });
});

describe('production', () => {
  it('asks, and is not the default, where it is a variant of the manifests', async () => {
    const { config } = await planned({ 'k8s/web.yaml': app, 'k8s/production.yaml': app });
    expect(config.environments).toMatchObject({
      dev: { default: true, manifests: 'k8s/web.yaml' },
      production: { confirm: true, manifests: 'k8s/production.yaml' },
    });
  });

  it.each([['k8s/prod/app.yaml'], ['k8s/production.yaml']])(
    'is deployed by no push where %s is all there is',
    async (file) => {
      const { config, files } = await planned({ [file]: app }, { ci: 'github' });
      const [environment] = Object.keys(config.environments).filter((name) => name !== 'dev');
      expect(config.environments).toEqual({ [environment]: expect.objectContaining({ confirm: true }) });
      expect(files['.github/workflows/ship.yaml']).not.toContain('push:');
    },
  );

  it('cannot be reached through the current context where staging has the same namespace', async () => {
    const placed = app.replace('metadata:', 'metadata:\n  namespace: shop');
    const { config, said } = await planned({ 'k8s/staging/app.yaml': placed, 'k8s/production/app.yaml': placed });
    expect(config.environments).toMatchObject({
      staging: { namespace: 'shop', context: 'FILL-IN-staging' },
      production: { namespace: 'shop', context: 'FILL-IN-production' },
    });
    expect(said).toContain('Fill in the `context` of production, staging');
  });
});

it.each(['secret.example.yaml', 'db/secret.dist.yml', 'secret-template.yaml', 'sample.secret.yaml'])(
  'the example %s is left out, and named',
  async (name) => {
    const { config, said } = await planned({
      'k8s/app.yaml': app,
      'k8s/pod-template.yaml': 'apiVersion: v1\nkind: PodTemplate\nmetadata: { name: job }\n',
      [`k8s/${name}`]: 'apiVersion: v1\nkind: Secret\nmetadata: { name: db }\n',
    });
    expect(config.environments.default.manifests).toEqual(['k8s/app.yaml', 'k8s/pod-template.yaml']);
    expect(said).toContain(`as examples: k8s/${name}.`);
  },
);

withProgram('helm')('values files', () => {
  it.each(['helm/values/ENV.yaml', 'helm/values-ENV.yaml', 'helm/envs/ENV/values.yaml', 'helm/chart/values.ENV.yaml'])(
    'are found as %s, and others are named',
    async (pattern) => {
      const [staging, production] = ['staging', 'production'].map((name) => pattern.replace('ENV', name));
      const { config, said } = await planned({
        'helm/chart/Chart.yaml': 'apiVersion: v2\nname: api\nversion: 1.0.0\n',
        'helm/chart/templates/app.yaml': app,
        ...Object.fromEntries([staging, production, 'helm/eu.yaml'].map((file) => [file, 'replicas: 2\n'])),
      });
      expect(config.environments).toMatchObject({
        staging: { manifests: { values: [staging] } },
        production: { manifests: { values: [production] } },
      });
      expect(said).toContain('Left out: helm/eu.yaml.');
    },
  );
});

describe('several services', () => {
  const services = Object.fromEntries(
    ['basket', 'orders', 'search'].map((name) => [`deploy/${name}.yaml`, manifest(name, name)]),
  );
  const dockerfiles = Object.fromEntries(
    ['basket/src', 'orders', 'search', 'seed'].map((folder) => [`services/${folder}/Dockerfile`, FROM]),
  );

  it('are a release each, with its own image, and what is left out is named', async () => {
    const { repo, files, said } = await planned(
      { ...services, ...dockerfiles },
      { repository: 'registry.example.com/shop' },
    );
    await repo.write(files);
    const projects = await loadProjects({ config: repo.path('ship.yaml') });
    expect(projects).toMatchObject(
      Object.entries({ basket: 'basket/src', orders: 'orders', search: 'search' }).map(([name, folder]) => ({
        environment: { release: name, manifests: [{ path: `deploy/${name}.yaml` }] },
        images: [{ repository: `registry.example.com/shop/${name}`, build: { context: `services/${folder}` } }],
      })),
    );
    expect(said).toContain('Left out: services/seed/Dockerfile');
  });

  it('stay one release where they share a ConfigMap', async () => {
    const shared = { 'deploy/settings.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: settings }\n' };
    const { config } = await planned(
      { ...services, ...dockerfiles, ...shared },
      { repository: 'registry.example.com/shop' },
    );
    expect([config.releases, config.images.length]).toEqual([undefined, 3]);
  });
});

withCorpus('microservices-demo', () =>
  withProgram('kustomize')('as one release a service', () => {
    it('takes under 40 lines, which load', async () => {
      const copy = await repository();
      cpSync(join(corpus, 'microservices-demo'), copy.dir, { recursive: true });
      await execa('chmod', ['-R', 'u+w', copy.dir]);
      const names = 'ad cart checkout currency email payment productcatalog recommendation shipping'
        .split(' ')
        .map((name) => `${name}service`)
        .concat('frontend', 'loadgenerator')
        .sort();
      // The corpus has only the manifests. These lie where the project keeps them.
      const folderOf = (name) => (name === 'cartservice' ? `src/${name}/src` : `src/${name}`);
      await copy.publish('Start', Object.fromEntries(names.map((name) => [`${folderOf(name)}/Dockerfile`, FROM])));
      expect((await shipJson(copy, 'init', '--repository', 'registry.example.com/shop')).exitCode).toBe(0);

      expect((await copy.read('ship.yaml')).split('\n').length).toBeLessThan(40);
      expect(await loadProjects({ config: copy.path('ship.yaml') })).toMatchObject(
        names.map((name) => ({
          environment: { release: name, manifests: [{ path: `kustomize/base/${name}.yaml` }] },
          images: [{ repository: `registry.example.com/shop/${name}`, build: { context: folderOf(name) } }],
        })),
      );
    });
  }),
);
