import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { planImages } from '../../../src/operations/init/images.js';
import { shipJson } from '../../support/releases.js';
import { repository } from '../../support/repository.js';
import { corpus, sandbox, uniqueName, withCorpus, withProgram, withSimulatedNode } from '../../support/sandbox.js';
import { ship } from '../../support/ship.js';
import { nodeService } from './services.js';

const newImage = (name) => `${sandbox.registry}/${uniqueName('init')}/${name}`;

withProgram('actionlint')('ship init in a bare Node service', () => {
  it('writes manifests that pass every rule and workflows that actionlint passes, and overwrites nothing', async () => {
    const app = await repository(nodeService('@shop/Billing'));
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

withCorpus('ship init, then a dry run', () =>
  withSimulatedNode('unedited', () => {
    it.concurrent.each([
      ['podinfo/deploy', 'podinfo', ['dev', 'production', 'staging']],
      ['podinfo/charts/podinfo', 'podinfo', ['dev', 'prod']],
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
    dockerfiles: [{ file: 'Dockerfile', context: '.' }],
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
      { dockerfiles: [{ file: 'src/api/Dockerfile', context: 'src/api' }] },
      [{ repository: 'r.io/a/api', inputs: ['src/api'], build: { context: 'src/api' } }],
    ],
  ])('%s', (_name, more, images) => expect(planImages({ ...clues, ...more }).images).toEqual(images));
});
