import { stringify } from 'yaml';
import { Repository } from '../repository.js';
import { type AppOptions, appFile, CONFIG_MAP, DEPLOYMENT } from './project.js';

export const SERVICES = ['orders', 'api', 'web'];

export const configOf = (service: string) => `${service}/${CONFIG_MAP}`;

/** Three copies of the test application, each of which needs the one before. */
export function createSystem(parent: string, options: Pick<AppOptions, 'repository' | 'base' | 'namespace'>) {
  const { repository, base, namespace } = options;
  const manifests = SERVICES.flatMap((name) =>
    [CONFIG_MAP, DEPLOYMENT, 'deploy/service.yaml'].map((path) => [
      `${name}/${path}`,
      appFile(path).replaceAll('greeter', name).replace('REPOSITORY', repository),
    ]),
  );
  const source = ['serve.sh', 'answer.sh', 'version'].map((name) => [`service/${name}`, appFile(`service/${name}`)]);
  const layers = { base, copy: { service: '/app' }, entrypoint: ['sh', '/app/serve.sh'], user: '65534' };
  return Repository.create(parent, {
    ...Object.fromEntries([...source, ...manifests]),
    'ship.yaml': stringify({
      name: 'shop',
      images: [{ repository, inputs: ['service'], build: { layers } }],
      releases: Object.fromEntries(SERVICES.map((name, at) => [name, at > 0 ? { needs: [SERVICES[at - 1]] } : {}])),
      environments: { staging: { namespace, manifests: '{release}/deploy', git: { push: true }, soak: '1s' } },
    }),
  });
}
