import type { ClusterReader } from '../../kubernetes/cluster.js';
import { UsageError } from '../../system/errors.js';
import { once } from '../../system/once.js';
import { scratchFolder } from '../../system/paths.js';
import { type ProgramOptions, runProgram } from '../../system/process.js';

const OLDEST_MINOR = 13;

// These would send Helm to another cluster, or as another user, than ship. With HELM_DEBUG it prints Secrets.
const OVERRIDES = /^HELM_(KUBE.*|NAMESPACE|DEBUG)$/;

/** Keeps what Helm and its Kubernetes client cache out of the user's home. Their logins are still read from there. */
export const helmHome = once(() => {
  const cache = scratchFolder('helm');
  return { HELM_CACHE_HOME: cache, HELM_REPOSITORY_CACHE: cache, HELM_CONTENT_CACHE: cache, KUBECACHEDIR: cache };
});

export function helm(args: readonly string[], options: ProgramOptions = {}): Promise<string> {
  const unset = Object.keys(process.env).flatMap((name) => (OVERRIDES.test(name) ? [[name, undefined]] : []));
  return runProgram(['helm', ...args], {
    ...options,
    env: { ...helmHome(), ...Object.fromEntries(unset), ...options.env },
    install: 'Install Helm 3 or 4, to use a chart.',
  });
}

/** Asked only where Helm is to reach a cluster. */
export const helmVersion = once(async () => {
  const text = (await helm(['version', '--short'])).trim();
  const [major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(text)?.slice(1).map(Number) ?? [];
  if (major > 3 || (major === 3 && minor >= OLDEST_MINOR)) return { major, minor };
  const remedy = `Install Helm 3.${OLDEST_MINOR} or later.`;
  throw new UsageError({ reason: 'HelmTooOld', message: `Helm ${text} cannot render for a cluster`, remedy });
});

/** The flags that take Helm to the cluster that ship is connected to. */
export function clusterFlags({
  identity: { kubeconfig, context, inCluster },
}: Pick<ClusterReader, 'identity'>): string[] {
  return [...(kubeconfig ? [`--kubeconfig=${kubeconfig}`] : []), ...(inCluster ? [] : [`--kube-context=${context}`])];
}
