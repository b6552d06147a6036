import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { configMap, deployment, shipJson, yamlOf } from './releases.js';
import { repository } from './repository.js';
import { kubectlGet, sandbox, scratch, uniqueName } from './sandbox.js';

const CHAIN = { db: {}, api: { needs: ['db'] }, web: { needs: ['api'] } };

/** A kubeconfig in which each of `names` is a context for the one API server that `from` leads to. */
export function withContexts(names, from = sandbox.kubeconfig) {
  const config = parse(readFileSync(from, 'utf8'));
  config.contexts.push(...names.map((name) => ({ ...config.contexts[0], name })));
  const file = join(scratch(), 'kubeconfig');
  writeFileSync(file, stringify(config), { mode: 0o600 });
  return file;
}

/**
 * A pushed repository of several services, each with an image, a ConfigMap and a Deployment, or if `bare` a ConfigMap alone. Each of `clusters` is
 * a context with a namespace of its own, on the sandbox's one API server.
 */
export async function system({
  releases = CHAIN,
  clusters = undefined,
  files = {},
  helm = [],
  bare = [],
  ...environment
} = {}) {
  const [id, names] = [uniqueName('system'), Object.keys(releases)];
  const images = `${sandbox.registry}/${id}`;
  const contexts = clusters?.flat() ?? [];
  const namespaces = clusters ? contexts.map((one) => `${one}-${id}`) : [id];
  const objectsOf = (name, version, fault = '') => [
    configMap(name, { version: String(version), FAULT: fault }),
    ...(bare.includes(name)
      ? []
      : [deployment(name, { image: `${images}/${name}`, envFrom: [{ configMapRef: { name } }] })]),
  ];
  const filesOf = (name, version, fault?) => ({
    [`${name}/app/version`]: String(version),
    ...(helm.includes(name)
      ? {
          [`${name}/deploy/Chart.yaml`]: `{ apiVersion: v2, name: ${name}, version: 1.0.0 }\n`,
          [`${name}/deploy/values.yaml`]: `image: ${images}/${name}:unbuilt\n`,
          [`${name}/deploy/templates/all.yaml`]: yamlOf(objectsOf(name, version, fault)).replace(
            `${images}/${name}`,
            '{{ .Values.image }}',
          ),
        }
      : { [`${name}/deploy/all.yaml`]: yamlOf(objectsOf(name, version, fault)) }),
  });
  const viaHelm = {
    delivery: 'helm',
    manifests: { chart: '{release}/deploy', values: ['{release}/deploy/values.yaml'] },
  };
  const config = {
    name: 'shop',
    sbom: false,
    defaults: { manifests: '{release}/deploy', soak: 0, deadline: '60s', restarts: 1 },
    images: [
      {
        repository: `${images}/{release}`,
        inputs: ['{release}/app'],
        build: { layers: { base: sandbox.base, copy: { '{release}/app': '/app' } } },
      },
    ],
    releases: Object.fromEntries(
      names.map((name) => [
        name,
        { ...(helm.includes(name) && viaHelm), ...(bare.includes(name) && { images: [] }), ...releases[name] },
      ]),
    ),
    environments: { test: { namespace: clusters ? `{cluster}-${id}` : id, clusters, ...environment } },
  };
  const git = await repository({
    'ship.yaml': stringify(config),
    ...Object.assign({}, ...names.map((name) => filesOf(name, 1))),
    ...files,
  });
  const kubeconfig = withContexts(contexts);
  const each = async (read) => Object.assign({}, ...(await Promise.all(namespaces.map(read))));
  const labelIn = (name, index) => (clusters ? `${name} in ${contexts[index]}` : name);

  return Object.assign(git, {
    ...{ config, contexts, namespaces, namespace: namespaces[0], objectsOf },
    ship: (...args) => shipJson(git, ...args, '--kubeconfig', kubeconfig),
    kubeconfig,
    /** Gives some services new code and configuration, as in `{ api: 2, web: [2, 'crash'] }`. */
    async change(versions, more = {}) {
      await git.pull();
      const changed = Object.entries(versions).map(([name, version]) => filesOf(name, ...[version].flat()));
      return git.publish('Change some services', Object.assign({}, ...changed, more));
    },
    /** By label: the version in each release's ConfigMap. */
    versions: () =>
      each(async (namespace, index) => {
        const { items } = await kubectlGet('configmaps', '--namespace', namespace);
        const own = items.filter(({ metadata }) => names.includes(metadata.name));
        return Object.fromEntries(
          own.map(({ metadata, data }) => [labelIn(metadata.name, index), Number(data.version)]),
        );
      }),
    /** By label: each release's history. */
    histories: () =>
      each(async (namespace, index) => {
        const { items } = await kubectlGet('configmaps', '--namespace', namespace, '--selector', 'ship/record');
        return Object.fromEntries(
          items.map(({ metadata, data }) => [labelIn(metadata.labels['ship/record'], index), JSON.parse(data.history)]),
        );
      }),
  });
}

export const outcomesOf = ({ releases }) =>
  Object.fromEntries(releases.map(({ name, cluster, outcome }) => [cluster ? `${name} in ${cluster}` : name, outcome]));
