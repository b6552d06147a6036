import { readFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { Repository } from '../repository.js';

export type AppOptions = {
  /** Where its image goes, as `localhost:5000/greeter`. */
  repository: string;
  /** A busybox image. */
  base: string;
  namespace: string;
  builder?: 'layers' | 'dockerfile';
  /** Keys to add to or replace in `ship.yaml`, and in its one environment, `staging`. `undefined` removes a key. */
  project?: Record<string, unknown>;
  environment?: Record<string, unknown>;
  /** Further files, or replacements. */
  files?: Record<string, string>;
};

export const CONFIG_MAP = 'deploy/config.yaml';
export const DEPLOYMENT = 'deploy/deployment.yaml';
export const VERSION = 'service/version';

const FILES = [
  'Dockerfile',
  'service/serve.sh',
  'service/answer.sh',
  VERSION,
  CONFIG_MAP,
  DEPLOYMENT,
  'deploy/service.yaml',
];

export const appFile = (path: string) => readFileSync(new URL(path, import.meta.url), 'utf8');

/** Lays the test application out in the empty folder `parent`, as a Git repository that is committed and pushed. */
export function createApp(parent: string, options: AppOptions): Promise<Repository> {
  const files = Object.fromEntries(
    FILES.map((path) => [path, appFile(path).replace('REPOSITORY', options.repository)]),
  );
  return Repository.create(parent, { ...files, 'ship.yaml': shipYaml(options), ...options.files });
}

/** Sets a key of the application's ConfigMap, then commits and pushes. Resolves to the commit. */
export async function configure(app: Repository, key: 'GREETING' | 'FAULT', value: string): Promise<string> {
  await app.replace(CONFIG_MAP, new RegExp(`${key}: .*`), `${key}: ${value}`);
  return app.publish(`Set ${key} to ${value}`);
}

/** Changes the application's source, then commits and pushes. Resolves to the commit. */
export async function changeSource(app: Repository): Promise<string> {
  const version = Number(await app.read(VERSION)) + 1;
  return app.publish(`Release version ${version}`, { [VERSION]: `${version}\n` });
}

function shipYaml({ repository, base, namespace, builder = 'layers', project, environment }: AppOptions): string {
  const layers = { base, copy: { service: '/app' }, entrypoint: ['sh', '/app/serve.sh'], user: '65534' };
  const build = builder === 'layers' ? { layers } : { dockerfile: 'Dockerfile', args: { BASE: base } };
  const staging = {
    namespace,
    manifests: 'deploy',
    git: { push: true },
    deadline: '60s',
    soak: '1s',
    verify: [{ http: { service: 'greeter', port: 80, path: '/' } }],
    ...environment,
  };
  return stringify({
    name: 'greeter',
    images: [{ name: 'greeter', repository, inputs: ['service'], build }],
    ...project,
    environments: { staging },
  });
}
