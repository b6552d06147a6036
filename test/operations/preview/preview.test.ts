import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { freePorts } from '../../../sandbox/listen.js';
import { app, CONFIG_MAP } from '../../support/app.js';
import { changesOf, configMap, deployment, JSON_OUTPUT, release, shipJson, yamlOf } from '../../support/releases.js';
import { repository } from '../../support/repository.js';
import { kubectl, scratch, withCluster } from '../../support/sandbox.js';
import { ship } from '../../support/ship.js';
import { asReader, NO_CLUSTER, withKubeconfig } from './readers.js';

const secret = (token) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { token } });
const namesOf = (diffs) => changesOf({ changes: diffs });

withCluster('a preview', () => {
  it.concurrent("of a CI's merge commit predicts the deploy, for an administrator and for a reader", async () => {
    const files = {
      'deploy/old.yaml': yamlOf([configMap('old')]),
      'deploy/login.yaml': yamlOf([secret('first-token')]),
    };
    const service = await app({ environment: { soak: 0, verify: [] }, files });
    const { namespace } = service;
    expect(await shipJson(service)).toMatchObject({ outcome: 'deployed' });
    await kubectl('scale', 'deployment/greeter', '--replicas=1', '--namespace', namespace);
    await service.git('switch', '--create', 'feature');
    await service.replace(CONFIG_MAP, 'hello', 'welcome');
    await service.publish('Change much', {
      'service/version': '2\n',
      'deploy/old.yaml': null,
      'deploy/new.yaml': yamlOf([configMap('new')]),
      'deploy/login.yaml': yamlOf([secret('second-token')]),
    });
    await service.git('switch', '--detach', 'main');
    await service.git('merge', '--no-ff', '--no-edit', 'feature');
    await service.git('push', 'origin', 'HEAD:refs/pull/1/merge');
    const job = await service.clone({ depth: 1 });
    await job.git('fetch', '--depth=1', 'origin', 'refs/pull/1/merge');
    await job.git('checkout', '--detach', 'FETCH_HEAD');

    const full = await shipJson(job, 'preview', '--base', 'main');
    const reader = await shipJson(job, 'preview', '--base', 'main', ...(await asReader(namespace)));
    for (const { exitCode, preview, changes } of [full, reader]) {
      expect({ exitCode, ...preview }).toMatchObject({
        exitCode: 0,
        comparedWith: 'cluster',
        images: [{ from: expect.stringContaining('@sha256:'), built: false }],
        restarts: [
          { object: 'Deployment/greeter', causes: ['new image in container greeter', 'ConfigMap/greeter changes'] },
        ],
        drift: [{ name: 'greeter', diff: expect.stringMatching(/^-\s+replicas: 1\n\+\s+replicas: 3\n/m) }],
        capacity: { workloads: [{ object: 'Deployment/greeter', peak: { pods: 6 } }] },
      });
      expect(namesOf(preview.diffs)).toEqual(namesOf(changes));
      const diffOf = (kind) => preview.diffs.find((diff) => diff.kind === kind).diff.match(/^[-+] .*/gm);
      expect(diffOf('Deployment')).toEqual([expect.stringContaining('image:'), expect.stringContaining('image:')]);
      expect(diffOf('Secret').join()).toMatch(/token: .\*\*\* \(before\).*token: .\*\*\* \(after\)/);
    }
    expect(full.preview.unchecked).toEqual([]);
    expect(reader.preview.unchecked.join('\n')).toMatch(
      /read Secret\/login: compared with main.*Admission is unchecked/s,
    );

    await service.git('switch', 'main');
    await service.git('merge', '--ff-only', await job.head());
    await service.push();
    const deployed = await shipJson(service);
    expect([changesOf(full), changesOf(reader)]).toEqual([changesOf(deployed), changesOf(deployed)]);
    expect(changesOf(deployed)).toHaveLength(5);
    expect(deployed.images[0].tag).toBe(full.images[0].tag);
  }, 240_000);

  it.concurrent("checks a reader's fields by the schema, and does not judge the deploy by a reader's rights", async () => {
    const shop = await release([deployment('api', { resources: { limits: { cpu: 1 } } })]);
    await kubectl('create', 'namespace', shop.namespace);
    const reader = await asReader(shop.namespace);
    const sound = await shipJson(shop, 'preview', ...reader);
    expect([sound.exitCode, sound.warnings.join()]).toEqual([0, expect.not.stringContaining('would be refused')]);
    await shop.change([deployment('api', { volumeMount: [], env: [{ name: 'PORT', value: 80 }] })]);
    const { exitCode, failure } = await shipJson(shop, 'preview', ...reader);
    expect([exitCode, failure.reason]).toEqual([1, 'Invalid']);
    expect(failure.message).toContain('containers[0].volumeMount: field not declared in schema');
    expect(failure.message).toContain('env[0].value: expected string, got number');
  });

  it.concurrent('is given at a superseded commit, with what the server refuses, also as annotations', async () => {
    const shop = await release([configMap('settings')]);
    const older = await shop.change([configMap('settings'), deployment('api', {}, { replicas: -1 })]);
    await shop.change([configMap('settings', { key: 'newer' })]);
    await shipJson(shop);
    await shop.git('checkout', '--detach', older);

    const [GITHUB_OUTPUT, GITHUB_STEP_SUMMARY] = [join(scratch(), 'output'), join(scratch(), 'summary')];
    const env = { GITHUB_ACTIONS: 'true', GITHUB_OUTPUT, GITHUB_STEP_SUMMARY };
    const { exitCode, json, stderr } = await ship(shop.path('deploy'), ['preview', ...JSON_OUTPUT], { env });
    expect([exitCode, ...changesOf(json)]).toEqual([1, 'create Deployment/api', 'update ConfigMap/settings']);
    expect(json.warnings.join()).toContain('is already deployed, and is newer');
    expect(stderr).toMatch(/^::error title=ship%3A \w+,file=deploy\/all.yaml,line=\d+::.*replicas/m);
    expect(readFileSync(GITHUB_OUTPUT, 'utf8')).toMatch(/^outcome=failed\n/);
    expect(readFileSync(GITHUB_STEP_SUMMARY, 'utf8')).toMatch(
      /^### ❌ Deploying shop to test would fail.*Why it would fail.*replicas/s,
    );
  });

  it.concurrent('falls back on the base branch where the cluster does not answer, or not to this user', async () => {
    const shop = await release([configMap('settings')]);
    await shop.git('switch', '--create', 'feature');
    await shop.change([configMap('settings', { key: 'other' })]);
    const { port } = await freePorts('port');
    const edits = {
      'connection was refused': ({ clusters: [{ cluster }] }) =>
        Object.assign(cluster, { server: `https://127.0.0.1:${port}` }),
      credentials: ({ users: [entry] }) => Object.assign(entry, { user: { token: 'expired-token' } }),
      'No permission to read': ({ users: [{ user }] }) => Object.assign(user, { as: 'nobody' }),
    };
    for (const [why, edit] of Object.entries(edits)) {
      const result = await shipJson(shop, 'preview', ...withKubeconfig(edit));
      expect(result).toMatchObject({ exitCode: 0, preview: { comparedWith: 'base', base: { ref: 'main' } } });
      expect(result.preview.unchecked.join()).toContain(why);
      expect(changesOf(result)).toEqual(['update ConfigMap/settings']);
    }
  });
});

describe('a preview on a fork', () => {
  it('does without cluster, registry, key and built files, and runs nothing of the user', async () => {
    const ran = join(scratch(), 'ran');
    const image = `127.0.0.1:${(await freePorts('port')).port}/api`;
    const images = [
      { repository: image, inputs: ['src'], build: { command: ['touch', ran] } },
      { repository: `${image}-web`, inputs: ['web'], build: { layers: { base: 'scratch', copy: { dist: '/app' } } } },
    ];
    const steps = [
      { name: 'test', before: 'build', run: ['touch', ran] },
      { name: 'notify', after: 'verify', uses: './notify.mjs' },
    ];
    const environments = { test: { manifests: 'deploy', pipeline: './pipeline.yaml', git: { push: true } } };
    const fork = await repository({
      'ship.yaml': stringify({ name: 'shop', images, sign: { key: 'env://NO_KEY' }, environments }),
      'pipeline.yaml': stringify({ extends: 'default', steps }),
      'notify.mjs': `import { writeFileSync } from 'node:fs'; writeFileSync(${JSON.stringify(ran)}, '');`,
      'deploy/all.yaml': yamlOf([
        deployment('api', { image: `${image}:old` }),
        deployment('web', { image: `${image}-web:old` }),
      ]),
      'src/main.js': '1',
      'web/page.html': '1',
    });
    await fork.git('switch', '--create', 'feature');
    const tag = (await fork.commit('Change the API', { 'src/main.js': '2' })).slice(0, 12);

    const { exitCode, stdout } = await ship(fork, ['preview', '--output', 'text'], { env: NO_CLUSTER });
    expect(stdout).toMatch(
      /^Deploying shop to test: 1 to update, 1 to restart\n.*with the branch main and not with the cluster/,
    );
    for (const fact of [`${image}: old → ${tag}`, 'notify: ./notify.mjs', 'no kubeconfig', 'Cannot reach', 'NO_KEY'])
      expect(stdout).toContain(fact);
    expect([exitCode, existsSync(ran), await fork.git('status', '--porcelain')]).toEqual([0, false, '']);
  });
});
