import { parse, stringify } from 'yaml';
import { appFile } from '../../../sandbox/app/project.js';
import { app, CONFIG_MAP, DEPLOYMENT } from '../app.js';
import { sandbox, uniqueName } from '../sandbox.js';
import { startArgo } from './argocd.js';
import { startFlux } from './flux.js';
import { api, read } from './machinery.js';

const IN_CLUSTER = 'https://kubernetes.default.svc';

/** An Application's spec that syncs `deploy` by itself. */
export const argoSpec = ({ url, namespace }, more = {}) => ({
  project: 'default',
  source: { repoURL: url, path: 'deploy', targetRevision: 'main' },
  destination: { server: IN_CLUSTER, namespace },
  syncPolicy: { automated: {} },
  ...more,
});

/**
 * The test application with a stand-in controller, which `onTestFinished` stops. Only the controller knows its namespace.
 * `controller` gives that one's options. The FAULT is left to the image.
 */
export async function gitOpsService(
  delivery,
  { onTestFinished },
  {
    controller: options = () => ({}),
    files = () => ({}),
    environment = {},
    project = {},
  }: ReturnType<typeof JSON.parse> = {},
) {
  const namespace = uniqueName(delivery);
  const repository = `${sandbox.registry}/${uniqueName('greeter')}`;
  const build = { layers: { base: sandbox.base, copy: { service: '/app' }, entrypoint: ['sh', '/app/serve.sh'] } };
  const cluster = await api();
  await cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  await cluster.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace } });
  const service = await app({
    ...{ namespace, repository },
    // It runs the base image until the first release.
    project: {
      sbom: false,
      images: [{ name: 'greeter', repository, match: [sandbox.base], inputs: ['service'], build }],
      ...project,
    },
    environment: { delivery, application: `${namespace}/greeter`, namespace: undefined, soak: 0, ...environment },
    files: {
      [CONFIG_MAP]: appFile(CONFIG_MAP).replace('  FAULT: none\n', ''),
      [DEPLOYMENT]: appFile(DEPLOYMENT)
        .replace('REPOSITORY:unbuilt', sandbox.base)
        .replace('replicas: 3', 'replicas: 1'),
      ...files({ namespace, repository }),
    },
  });
  const named = { name: 'greeter', namespace };
  const controller =
    delivery === 'argocd'
      ? await startArgo({ ...named, spec: argoSpec(service), ...options(service) })
      : await startFlux({
          ...named,
          url: service.url,
          spec: { path: 'deploy', targetNamespace: namespace },
          ...options(service),
        });
  onTestFinished(controller.stop);

  return Object.assign(service, {
    controller: controller as ReturnType<typeof JSON.parse>,
    tip: () => service.remoteGit('rev-parse', 'main'),
    deployment: (name = 'greeter') => read({ apiVersion: 'apps/v1', kind: 'Deployment', namespace, name }),
    setByHand: (value) =>
      cluster.patch({ apiVersion: 'apps/v1', kind: 'Deployment', namespace, name: 'greeter' }, [
        { op: 'replace', path: '/spec/template/spec/containers/0/image', value },
      ]),
    /** The images of the pods that are ready, and not stopping. */
    async serving() {
      const pods: ReturnType<typeof JSON.parse>[] = await cluster.list({ apiVersion: 'v1', kind: 'Pod', namespace });
      return pods
        .filter(({ metadata, status }) => !metadata.deletionTimestamp && status.containerStatuses?.[0].ready)
        .map(({ spec }) => spec.containers[0].image);
    },
    /** Publishes a commit whose image has that fault. */
    async faultyImage(FAULT) {
      const config = parse(await service.read('ship.yaml'));
      config.images[0].build.layers.env = { FAULT };
      return service.publish(`Build with ${FAULT}`, { 'ship.yaml': stringify(config) });
    },
  });
}
