import { stringify } from 'yaml';
import { loadAll } from '../../src/cli/setting.js';
import { deploy } from '../../src/operations/deploy/deploy.js';
import { loadSteps, selectSteps } from '../../src/operations/steps.js';
import { deployment, yamlOf } from '../support/releases.js';
import { sandbox } from '../support/sandbox.js';
import { git } from './repositories.js';

const repositoryOf = (name) => `${sandbox.registry}/git-${sandbox.id}/${name}`;

export const manifestOf = (name) => yamlOf([deployment(name, { image: `${repositoryOf(name)}:start` })]);

/** An environment that only commits, so that it needs no cluster. */
export const shipYaml = (name, settings, manifests = 'deploy') =>
  stringify({
    name,
    images: [{ repository: repositoryOf(name), build: { layers: { base: sandbox.base, copy: { src: '/app' } } } }],
    environments: { staging: { manifests, delivery: 'none', git: settings } },
  });

/** Bumps and commits in this process, with an image that is not built, but tagged by the last change to `src`. */
export async function bumpAndCommit(dir, { dryRun = false, file = 'ship.yaml', retry = false, values = {} } = {}) {
  const [setting] = await loadAll('staging', { config: `${dir}/${file}`, retry });
  const { name } = setting.project;
  const tag = git(dir, 'log', '-1', '--format=%H', '--', 'src').slice(0, 12);
  const given = {
    images: [{ name, repository: repositoryOf(name), tag, digest: `sha256:${'a'.repeat(64)}` }],
    ...values,
  };
  const pipeline = await loadSteps(setting.project);
  const steps = await selectSteps(pipeline, ['commit'], Object.keys(given));
  const signal = new AbortController().signal;
  const intent = values.restores ? { action: 'rollback' } : undefined;
  const [{ result }] = await deploy([{ ...setting, intent, steps, values: given }], {
    ...{ dryRun, undo: true, signal, emit() {} },
  });
  return { ...result, tag };
}
