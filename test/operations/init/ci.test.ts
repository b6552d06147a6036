import { existsSync, mkdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { shipJson } from '../../support/releases.js';
import { repository } from '../../support/repository.js';
import { IMAGE, planned } from './planned.js';

const filesFor = async (environments, ci) => (await planned({}, { config: { name: 'shop', environments }, ci })).files;

it('the workflows go to the root of the repository, and follow its default branch', async () => {
  const repo = await repository({ README: '' });
  await repo.git('push', 'origin', 'main:trunk');
  await repo.git('remote', 'set-head', 'origin', 'trunk');
  await repo.git('checkout', '-b', 'add-ship');
  mkdirSync(repo.path('services/api'), { recursive: true });
  await shipJson(repo.path('services/api'), 'init', '--repository', IMAGE, '--ci', 'github');
  expect(parse(await repo.read('.github/workflows/ship-api.yaml'))).toMatchObject({
    on: { push: { branches: ['trunk'] } },
    defaults: { run: { 'working-directory': 'services/api' } },
  });
  expect(existsSync(repo.path('services/api/.github'))).toBe(false);
});

it.each([
  ['apply', 'read'],
  ['argocd', 'write'],
])('with delivery: %s the deploy job may %s the repository', async (delivery, contents) => {
  const { jobs } = parse((await filesFor({ staging: { delivery } }, 'github'))['.github/workflows/ship.yaml']);
  expect([jobs.deploy.permissions.contents, jobs.preview.permissions.contents]).toEqual([contents, 'read']);
});

it('a job installs the programs that ship.yaml needs, and no others', async () => {
  const setup = async (manifests) =>
    parse((await filesFor({ staging: { manifests } }, 'gitlab'))['.gitlab-ci.yml'])['.ship'].before_script.join();
  expect(await setup({ chart: 'chart' })).toContain('linux-amd64/helm');
  expect(await setup('deploy')).not.toContain('helm');
});

it("a job gets ship.yaml's variables, and a preview none from secrets", async () => {
  const files = await filesFor({ staging: { variables: { HOST: '${HOST}' } } }, 'github');
  const { preview, deploy } = parse(files['.github/workflows/ship.yaml']).jobs;
  const hostIn = ({ steps }) => steps.find(({ env }) => env?.HOST).env.HOST;
  expect([hostIn(preview), hostIn(deploy)]).toEqual(['${{ vars.HOST }}', '${{ secrets.HOST || vars.HOST }}']);
});

it('a review environment that all pull requests share is destroyed by no job', async () => {
  const file = '.github/workflows/ship-review.yaml';
  expect(Object.keys(await filesFor({ staging: {}, review: { namespace: 'review' } }, 'github'))).not.toContain(file);
  expect(Object.keys(await filesFor({ staging: {}, review: { namespace: 'r-${PR}' } }, 'github'))).toContain(file);
});
