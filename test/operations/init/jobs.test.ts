import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { shipJson } from '../../support/releases.js';
import { repository } from '../../support/repository.js';
import { kubectl, sandbox, scratch, uniqueName, withProgram, withSimulatedNode } from '../../support/sandbox.js';
import { program, ship } from '../../support/ship.js';
import { goService, kustomization, nodeService, pythonService, standInToolchain } from './services.js';

/** Runs the commands of cluster/README.md. Resolves to the kubeconfigs that they print, by their comments. */
async function makeAccounts(repo) {
  const commands = /```sh\n(.*?)```/s.exec(await repo.read('cluster/README.md'))[1];
  const kubeconfigs = {};
  const script = commands.replace(/^(sh .*) # (.*)$/gm, (_line, command, secret) => {
    kubeconfigs[secret] = join(scratch(), 'kubeconfig');
    return `${command} > ${kubeconfigs[secret]}`;
  });
  await execa('sh', ['-ec', script], { cwd: repo.dir });
  return kubeconfigs;
}

/** Gives a function that runs a job's ship step as written, in a new checkout, with the kubeconfig that the job names. */
async function runnerFor(repo, kubeconfigs) {
  const files = readdirSync(repo.path('.github/workflows')).map((file) => `.github/workflows/${file}`);
  await execa('actionlint', files, { cwd: repo.dir });
  const jobs = Object.assign({}, ...(await Promise.all(files.map(async (file) => parse(await repo.read(file)).jobs))));
  const bin = scratch();
  const launcher = `#!/bin/sh\nexec "${process.execPath}" "${await program()}" "$@" --output json > "$RUNNER_TEMP/result"\n`;
  writeFileSync(join(bin, 'ship'), launcher, { mode: 0o755 });
  return async (name) => {
    const { steps, environment, env } = jobs[name];
    const [secret] = /KUBECONFIG\w*/.exec(steps.find((step) => step.env?.CLUSTER).env.CLUSTER);
    const key = environment ? `${secret}, for the environment ${environment.name ?? environment}` : secret;
    expect(Object.keys(kubeconfigs)).toContain(key);
    const variables = {
      ...{ KUBECONFIG: kubeconfigs[key], RUNNER_TEMP: scratch(), PR: env?.PR && '7' },
      PATH: [bin, process.env.PATH].join(delimiter),
    };
    const script = steps.find((step) => step.name?.startsWith('ship ')).run;
    const cwd = (await repo.clone({ depth: 1 })).dir;
    const { exitCode, all } = await execa('bash', ['-ec', script], { cwd, env: variables, all: true, reject: false });
    const result = JSON.parse(readFileSync(join(variables.RUNNER_TEMP, 'result'), 'utf8'));
    // The sandbox has no ingress controller.
    const warnings = result.warnings?.filter((text) => text !== 'Ingress/web: it has no address yet');
    return { exitCode, log: all, ...result, warnings };
  };
}

const INGRESS = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: web }
spec: { rules: [{ host: shop.example.com }] }
`;
const dockerfile = () => ({ Dockerfile: `FROM ${sandbox.base}\nCOPY version /\n` });
const SERVICES = {
  node: (repo, name) => repo.write(nodeService(name)),
  python: (repo) => repo.write(pythonService()),
  go: (repo) => repo.write(goService()),
  kustomization: (repo, _name, image) => repo.write({ ...dockerfile(), ...kustomization(image) }),
  async chart(repo, _name, image) {
    await execa('helm', ['create', 'chart'], { cwd: repo.dir });
    await repo.replace('chart/values.yaml', 'repository: nginx', `repository: ${image}`);
    await repo.write({
      ...dockerfile(),
      'chart/values-staging.yaml': '{}',
      'chart/values-production.yaml': 'replicaCount: 2',
    });
  },
};

withProgram(
  'buildah',
  'actionlint',
  'busybox',
  'helm',
  'kustomize',
)('the generated jobs', () =>
  withSimulatedNode('with the generated accounts and no other rights', () => {
    it.each(Object.keys(SERVICES))('preview, deploy, promote and destroy: %s', async (kind) => {
      const name = uniqueName('init');
      const image = `${sandbox.registry}/${name}`;
      const repo = await repository();
      await SERVICES[kind](repo, name, image);
      await repo.publish('Start', { version: '1' });
      const base = kind === 'python' || kind === 'go' ? await standInToolchain() : sandbox.base;
      const { written } = await shipJson(repo, 'init', '--repository', image, '--base', base, '--ci', 'github');
      const isNew = written.includes('deploy/deployment.yaml');
      if (isNew) await repo.write({ 'deploy/ingress.yaml': INGRESS });
      await repo.publish('Deploy with ship');
      const kubeconfigs = await makeAccounts(repo);
      const job = await runnerFor(repo, kubeconfigs);
      const passes = async (name, outcome) => {
        const result = await job(name);
        expect(result, result.log).toMatchObject({ exitCode: 0, outcome });
        return result;
      };
      const as = async (secret, ...args) =>
        (await ship(repo, [...args, '--yes', '--output=json'], { env: { KUBECONFIG: kubeconfigs[secret] } })).json;

      await passes('preview', 'planned');
      const staged = await passes('deploy', 'deployed');
      expect(staged).toMatchObject({ warnings: [], images: [{ repository: image }] });
      expect(await passes('promote', 'deployed')).toMatchObject({
        warnings: [],
        images: [{ digest: staged.images[0].digest }],
      });
      expect(await kubectl('get', 'deployments', '-n', `${name}-production`, '--output=yaml')).toContain(
        staged.images[0].digest,
      );

      await repo.publish('Change it', { version: '2' });
      expect((await passes('preview', 'planned')).changes).toContainEqual(
        expect.objectContaining({ action: 'update', kind: 'Deployment' }),
      );
      expect(await as('KUBECONFIG_PREVIEW', 'deploy', 'staging')).toMatchObject({ failure: { reason: 'Forbidden' } });

      if (isNew) {
        expect((await passes('review', 'deployed')).warnings).toEqual([]);
        await passes('clear-reviews', 'unchanged');
        expect((await passes('stop-review', 'destroyed')).left).toEqual([]);
        await repo.replace('deploy/config.yaml', '\ndata:', '\ndata:\n  FAULT: crash');
        await repo.publish('Break it');
        expect(await job('deploy')).toMatchObject({ exitCode: 3, warnings: [], failure: { logs: { length: 2 } } });
      }
      expect(await as('KUBECONFIG, for the environment staging', 'destroy', 'staging')).toMatchObject({
        outcome: 'destroyed',
      });
      expect(await kubectl('get', 'deployments', '-n', `${name}-staging`, '--output=name')).toBe('');
    });
  }),
);
