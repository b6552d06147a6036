import { readFileSync } from 'node:fs';
import { fullRepository } from '../../image/image.js';
import { parseJson, valueAt } from '../../system/data.js';
import { packagedFile } from '../../system/paths.js';
import { isProduction } from './existing.js';
import type { Tree } from './tree.js';

/** Content by path, from the project's folder. */
export type NewFiles = Record<string, string>;

/** A file of `templates/` with each `__KEY__` filled in. A line that holds only an empty one is dropped. */
export function template(path: string, values: Record<string, string> = {}): string {
  return readFileSync(packagedFile('templates', path), 'utf8')
    .replace(/\r\n/g, '\n')
    .replace(/^__([A-Z_]+?)__\n/gm, (line, key: string) => (values[key] === '' ? '' : line))
    .replace(/__([A-Z_]+?)__/g, (whole, key: string) => values[key]?.trimEnd() ?? whole);
}

const MOST_SOURCES = 200;

export const packageOf = (tree: Tree) => parseJson(tree.read('package.json'));

/** The port and the health path, as far as the Dockerfile and the source show them. */
export function guessEndpoints(tree: Tree): { PORT: string; HEALTH: string } {
  const sources = tree.files.filter((file) => /\.([cm]?[jt]s|go|py|rb|rs|java)$/.test(file)).slice(0, MOST_SOURCES);
  const text = sources.map((file) => tree.read(file)).join('\n');
  const port =
    /^EXPOSE +(\d{2,5})\b/im.exec(tree.read('Dockerfile')) ?? /(?:\.listen\(\s*|\bport\s*=\s*)(\d{2,5})\b/i.exec(text);
  const health = ['/readyz', '/ready', '/healthz', '/health'].find((path) =>
    new RegExp(`["'\`]${path}["'\`]`).test(text),
  );
  return { PORT: port?.[1] ?? '8080', HEALTH: health ?? '/' };
}

export function nodeDockerfile(tree: Tree, base = 'node:22-slim'): NewFiles {
  const manifest = packageOf(tree);
  const field = (...path: string[]) => valueAt(manifest, path);
  const has = (file: string) => tree.files.includes(file);
  const installs =
    Object.keys({ ...(field('dependencies') as object), ...(field('devDependencies') as object) }).length > 0;
  const steps = [field('scripts', 'build') && 'npm run build', installs && 'npm prune --omit=dev'].filter(Boolean);
  const start = String(field('scripts', 'start') ?? '');
  const main =
    field('main') ?? ['server.js', 'index.js', 'app.js', 'main.js', 'server.mjs', 'index.mjs'].find(has) ?? 'index.js';
  // npm would stand between the pod's SIGTERM and the service.
  const command = /^node( [\w./=-]+)+$/.test(start)
    ? start.split(' ')
    : start
      ? ['npm', 'start']
      : ['node', String(main)];
  const values = {
    ...guessEndpoints(tree),
    BASE: base,
    INSTALL: installs ? `RUN npm ${has('package-lock.json') ? 'ci' : 'install'}` : '',
    BUILD: steps.length > 0 ? `RUN ${steps.join(' && ')}` : '',
    COMMAND: JSON.stringify(command).replaceAll('","', '", "'),
  };
  return { Dockerfile: template('docker/node.Dockerfile', values), '.dockerignore': template('docker/dockerignore') };
}

/** Manifests, and what an administrator applies once. */
export function serviceFiles(tree: Tree, NAME: string, REPOSITORY: string): NewFiles {
  const RULES = template('cluster/deploy-role.yaml').split('\nrules:\n')[1] ?? '';
  const values = { NAME, REPOSITORY, RULES, ...guessEndpoints(tree) };
  const paths = [
    ...['deployment', 'service', 'config', 'autoscaler', 'disruption-budget'].map((name) => `deploy/${name}.yaml`),
    ...['deploy-role', 'preview-role', 'review-role', 'overcommit-class'].map((name) => `cluster/${name}.yaml`),
  ];
  return Object.fromEntries(paths.map((path) => [path, template(path, values)]));
}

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
