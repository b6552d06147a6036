import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { UsageError } from '../../system/errors.js';
import { parseProxy, proxyFor } from '../../system/http/proxy.js';
import { chooseFrom } from '../../system/nearest.js';
import type { ClusterReader } from '../cluster.js';
import {
  type ClusterEntry,
  invalidKubeconfig,
  type Kubeconfig,
  mergeKubeconfigs,
  pemOf,
  readIfPresent,
  type UserEntry,
} from './kubeconfig.js';

/** Which server to speak to, and as whom. */
export type Target = {
  identity: ClusterReader['identity'];
  url: URL;
  proxy?: URL;
  ca?: string;
  cluster: ClusterEntry;
  user: UserEntry;
};

type Choice = { kubeconfig?: string; context?: string };

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export function findTarget(choice: Choice, env = process.env, account = SERVICE_ACCOUNT): Target {
  const files = candidates(choice, env).flatMap((path) => {
    const source = readIfPresent(path);
    return source === undefined ? [] : [{ file: resolve(path), source }];
  });
  const config = mergeKubeconfigs(files);
  if (config.contexts.size > 0 || config.current)
    return select(config, choice.context, env, choice.kubeconfig ? { kubeconfig: resolve(choice.kubeconfig) } : {});
  // One who names a file or a context does not mean the cluster that the CI runner happens to live in.
  const own = choice.kubeconfig || choice.context ? undefined : inCluster(env, account);
  if (own) return select(own, undefined, env, { inCluster: true });
  const paths = candidates(choice, env).join(', ');
  // A CI variable often holds the file's contents, credentials and all, where its path belongs.
  const pasted = /[\n{]/.test(paths) || /[\w+=]{100}/.test(paths);
  throw new UsageError({
    reason: 'NoKubeconfig',
    message: pasted
      ? 'No cluster is configured: the kubeconfig was given by its contents, not its path'
      : `No cluster is configured: ${files.length > 0 ? 'there is no context in' : 'there is no kubeconfig at'} ${paths}`,
    remedy: 'Set KUBECONFIG, or pass --kubeconfig, to the path of a kubeconfig file.',
  });
}

function candidates({ kubeconfig }: Choice, env: NodeJS.ProcessEnv): string[] {
  if (kubeconfig) return [kubeconfig];
  if (env.KUBECONFIG) return env.KUBECONFIG.split(delimiter).filter(Boolean);
  return [join(env.HOME || homedir(), '.kube', 'config')];
}

function inCluster(env: NodeJS.ProcessEnv, account: string): Kubeconfig | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const file = join(account, 'token');
  if (!host || !port || !existsSync(file)) return undefined;
  const name = 'in-cluster';
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
  const namespace = env.POD_NAMESPACE || readIfPresent(join(account, 'namespace'))?.trim();
  return {
    current: name,
    clusters: new Map([[name, { file, server, 'certificate-authority': 'ca.crt', extensions: [] }]]),
    users: new Map([[name, { file, tokenFile: 'token' }]]),
    contexts: new Map([[name, { file, cluster: name, user: name, namespace }]]),
  };
}

function select(
  config: Kubeconfig,
  wanted: string | undefined,
  env: NodeJS.ProcessEnv,
  how: Partial<Target['identity']>,
): Target {
  const name = wanted || config.current || '';
  const context = config.contexts.get(name);
  if (!context) {
    const known = [...config.contexts.keys()];
    const unknown = known.length > 0 ? chooseFrom(name, known) : 'Add the context to the kubeconfig.';
    throw new UsageError({
      reason: 'UnknownContext',
      message: name ? `The kubeconfig has no context "${name}"` : 'The kubeconfig has no current context',
      remedy: name ? unknown : `Set "context" in ship.yaml, or pass --context, to one of: ${known.join(', ')}.`,
    });
  }
  const lacks = (what: string, entry = '') =>
    invalidKubeconfig(context.file, `Context "${name}" names the ${what} "${entry}", which the kubeconfig lacks`);
  const cluster = config.clusters.get(context.cluster ?? '');
  if (!cluster) throw lacks('cluster', context.cluster);
  const user = context.user ? config.users.get(context.user) : { file: context.file };
  if (!user) throw lacks('user', context.user);

  const ca = pemOf(cluster, cluster['certificate-authority-data'], cluster['certificate-authority']);
  const wrong = (problem: string, remedy?: string) =>
    invalidKubeconfig(cluster.file, `Cluster "${context.cluster}" ${problem}`, remedy);
  if (ca !== undefined && !ca.includes('-----BEGIN CERTIFICATE-----'))
    throw wrong('has a certificate authority that is not a PEM certificate');
  if (ca && cluster['insecure-skip-tls-verify'])
    throw wrong('has both a certificate authority and insecure-skip-tls-verify', 'Remove one of them.');
  const { server = '', 'proxy-url': proxyUrl } = cluster;
  const secure =
    ca || cluster['insecure-skip-tls-verify'] || user['client-certificate'] || user['client-certificate-data'];
  const address = server.includes('://') ? server : `${secure ? 'https' : 'http'}://${server}`;
  if (!/^https?:/i.test(address) || !URL.canParse(address))
    throw wrong('has no usable server address', 'Write it as https://HOST:PORT.');
  const url = new URL(address);
  return {
    identity: {
      context: name,
      server: url.origin + url.pathname.replace(/\/+$/, ''),
      namespace: context.namespace || 'default',
      ...how,
    },
    url,
    proxy: proxyUrl ? parseProxy(proxyUrl, "The kubeconfig's proxy-url") : proxyFor(url, env),
    ca,
    cluster,
    // Like kubectl, never send credentials in the clear.
    user: url.protocol === 'https:' ? user : { file: user.file, ...impersonated(user) },
  };
}

function impersonated(user: UserEntry): Partial<UserEntry> {
  return Object.fromEntries(Object.entries(user).filter(([field]) => /^as(-|$)/.test(field)));
}
