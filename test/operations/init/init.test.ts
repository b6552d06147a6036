import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { planImages } from '../../../src/operations/init/images.js';
import { JSON_OUTPUT, shipJson } from '../../support/releases.js';
import { repository } from '../../support/repository.js';
import {
  corpus,
  createNamespace,
  kubectl,
  sandbox,
  scratch,
  uniqueName,
  withCorpus,
  withProgram,
  withSimulatedNode,
} from '../../support/sandbox.js';
import { ship } from '../../support/ship.js';

const SERVER = "require('http').createServer((q, r) => r.end(q.url === '/healthz' ? 'ok' : 'hi')).listen(3000);\n";
const bareService = (name) =>
  repository({ 'package.json': JSON.stringify({ name, scripts: { start: 'node server.js' } }), 'server.js': SERVER });
const newImage = (name) => `${sandbox.registry}/${uniqueName('init')}/${name}`;

/** A kubeconfig that acts as one of the templates' accounts. */
async function as(account, namespace) {
  const config = JSON.parse(await kubectl('config', 'view', '--minify', '--flatten', '--output=json'));
  config.users[0].user.as = `system:serviceaccount:${namespace}:${account}`;
  const KUBECONFIG = join(scratch(), 'kubeconfig');
  writeFileSync(KUBECONFIG, JSON.stringify(config));
  return KUBECONFIG;
}

withProgram('actionlint')('ship init in a bare Node service', () => {
  it('writes manifests that pass every rule and workflows that actionlint passes, and overwrites nothing', async () => {
    const app = await bareService('@shop/Billing');
    await app.git('remote', 'set-url', 'origin', 'git@github.com:Shop/billing.git');
    await app.write({ '.dockerignore': 'mine\n' });
    expect((await shipJson(app, 'init', '--dry-run')).written).toContain('ship.yaml');
    expect(existsSync(app.path('ship.yaml'))).toBe(false);
    expect(await shipJson(app, 'init')).toMatchObject({ exitCode: 0, kept: ['.dockerignore'] });

    expect(parse(await app.read('ship.yaml'))).toMatchObject({
      name: 'billing',
      images: [{ repository: 'ghcr.io/shop/billing' }],
    });
    expect(await app.read('deploy/deployment.yaml')).toMatch(/containerPort: 3000.*path: \/healthz/s);
    expect(await shipJson(app, 'lint', '--notes')).toMatchObject({ exitCode: 0, findings: [] });
    const workflows = readdirSync(app.path('.github/workflows')).map((file) => `.github/workflows/${file}`);
    expect(workflows).toHaveLength(3);
    await execa('actionlint', workflows, { cwd: app.dir });

    expect((await shipJson(app, 'init', '--ci', 'gitlab')).written).toEqual(['.gitlab-ci.yml']);
    expect(Object.keys(parse(await app.read('.gitlab-ci.yml')))).toEqual([
      '.ship',
      'preview',
      'deploy',
      'promote',
      'review',
      'stop-review',
    ]);
    expect(await app.read('.dockerignore')).toBe('mine\n');
    expect(await app.git('grep', '--untracked', '-c', '__[A-Z]*__').catch(() => 'none')).toBe('none');
  });
});

withProgram('buildah')('with buildah', () =>
  withSimulatedNode('a bare Node service', () => {
    it('deploys unedited, and the Roles suffice to deploy, undo, preview and run a review', {
      timeout: 240_000,
    }, async (test) => {
      const name = uniqueName('bare');
      const app = await bareService(name);
      await ship(app, ['init', '--repository', newImage('api'), '--base', sandbox.base]);
      expect(await shipJson(app)).toMatchObject({ outcome: 'deployed', environment: 'staging', findings: [] });

      await app.replace('deploy/deployment.yaml', 'minReadySeconds: 5', 'minReadySeconds: 0');
      await app.write({
        'ship.yaml': (await app.read('ship.yaml')).replace(/^( +)manifests: deploy$/gm, '$&\n$1soak: 0'),
      });
      await app.publish('Deploy with ship');
      const namespace = await createNamespace('roles');
      await kubectl(
        'apply',
        '--namespace',
        namespace,
        '-f',
        app.path('cluster/deploy-role.yaml'),
        '-f',
        app.path('cluster/preview-role.yaml'),
      );
      const run = async (account, ...args) =>
        (
          await ship(app, [...args, '--namespace', namespace, ...JSON_OUTPUT], {
            env: { KUBECONFIG: await as(account, namespace) },
          })
        ).json;
      expect(await run('ship-deploy')).toMatchObject({ outcome: 'deployed', warnings: [] });

      await app.replace('deploy/config.yaml', '\ndata:', '\ndata:\n  FAULT: crash');
      await app.publish('Break it');
      expect(await run('ship-preview', 'preview')).toMatchObject({
        outcome: 'planned',
        preview: { comparedWith: 'cluster' },
        changes: { length: 2 },
      });
      expect(await run('ship-preview')).toMatchObject({ outcome: 'failed', failure: { reason: 'Forbidden' } });
      expect(await run('ship-deploy')).toMatchObject({
        outcome: 'undone',
        warnings: [],
        failure: { logs: { length: 2 } },
      });

      await app.git('revert', '--no-edit', 'HEAD');
      await kubectl('apply', '-f', app.path('cluster/review-role.yaml'));
      test.onTestFinished(() => kubectl('delete', '-f', app.path('cluster/review-role.yaml')));
      const env = { PR: '7', KUBECONFIG: await as('ship-review', 'default') };
      expect((await ship(app, ['review', ...JSON_OUTPUT], { env })).json.outcome).toBe('deployed');
      expect((await ship(app, ['destroy', 'review', '--yes'], { env })).exitCode).toBe(0);
      expect(await kubectl('get', 'deployments', '--namespace', `${name}-pr-7`, '--output=name')).toBe('');
    });
  }),
);

withCorpus('ship init, then a dry run', () =>
  withSimulatedNode('unedited', () => {
    it.concurrent.each([
      ['podinfo/deploy', 'podinfo', ['dev', 'production', 'staging']],
      ['podinfo/charts/podinfo', 'podinfo', ['dev', 'prod']],
      ['microservices-demo', 'frontend', ['default']],
    ])('in %s', async (folder, name, environments) => {
      const copy = await repository();
      cpSync(join(corpus, folder), copy.dir, { recursive: true });
      await execa('chmod', ['-R', 'u+w', copy.dir]);
      await copy.publish('Start');
      const image = newImage(name);
      expect((await ship(copy, ['init', '--repository', image])).exitCode).toBe(0);
      expect(Object.keys(parse(readFileSync(copy.path('ship.yaml'), 'utf8')).environments)).toEqual(environments);
      const plan = await shipJson(copy, '--dry-run');
      expect(plan, plan.stderr).toMatchObject({ exitCode: 0, outcome: 'planned', images: [{ repository: image }] });
      expect(plan.changes).toContainEqual(expect.objectContaining({ action: 'create', kind: 'Deployment' }));
    });
  }),
);

describe('which image is the repository’s own', () => {
  const clues = {
    name: 'shop',
    used: ['r.io/a/api:1', 'r.io/a/web:1', 'redis:7'],
    dockerfiles: ['Dockerfile'],
    hasSource: false,
  };
  it.each([
    [
      'the one named like the given repository',
      { repository: 'new.io/web' },
      [{ repository: 'new.io/web', match: ['r.io/a/web'] }],
    ],
    ['the only one that is not official', { used: ['redis:7', 'r.io/a/api:1'] }, [{ repository: 'r.io/a/api' }]],
    ['none, where it would be a guess', { repository: 'new.io/shop' }, [{ repository: 'new.io/shop', bump: false }]],
    ['none, with nothing to build', { dockerfiles: [] }, []],
    [
      'each that has a folder of its name',
      { dockerfiles: ['src/api/Dockerfile'] },
      [{ repository: 'r.io/a/api', inputs: ['src/api'], build: { context: 'src/api' } }],
    ],
  ])('%s', (_name, more, images) => expect(planImages({ ...clues, ...more }).images).toEqual(images));
});
