import { fullRepository } from '../../image/image.js';
import { isProduction } from './layouts.js';
import { type NewFiles, template } from './template.js';

export type Ci = 'github' | 'gitlab';

type Facts = { environments: string[]; main: string; repository?: string; branch?: string };

/** Preview and deploy; promotion and an environment for each pull request where ship.yaml has those environments. */
export function ciFiles(ci: Ci, { environments, main, repository = '', branch = 'main' }: Facts): NewFiles {
  const production = environments.find((name) => name !== main && isProduction(name));
  const parts = [
    'ship',
    ...(production ? ['ship-promote'] : []),
    ...(environments.includes('review') ? ['ship-review'] : []),
  ];
  const [REGISTRY = ''] = fullRepository(repository).split('/');
  const values = { ENV: main, PRODUCTION: production ?? '', REGISTRY, BRANCH: JSON.stringify(branch) };
  if (ci === 'gitlab')
    return { '.gitlab-ci.yml': parts.map((part) => template(`gitlab/${part}.yaml`, values)).join('') };

  // The job's token goes to no registry but GitHub's own.
  const PASSWORD = `\${{ secrets.REGISTRY_PASSWORD${REGISTRY === 'ghcr.io' ? ' || github.token' : ''} }}`;
  const steps = (KUBECONFIG: string) => template('github/steps.yaml', { REGISTRY, PASSWORD, KUBECONFIG });
  const all = {
    ...values,
    PREVIEW_STEPS: steps('KUBECONFIG_PREVIEW'),
    DEPLOY_STEPS: steps('KUBECONFIG'),
    REVIEW_STEPS: steps('KUBECONFIG_REVIEW'),
  };
  return Object.fromEntries(
    parts.map((part) => [`.github/workflows/${part}.yaml`, template(`github/${part}.yaml`, all)]),
  );
}
