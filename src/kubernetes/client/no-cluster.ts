import { UsageError } from '../../system/errors.js';
import type { Cluster } from '../cluster.js';
import { BUILT_IN_KINDS } from '../objects/built-in-kinds.js';

/** For a run that has no kubeconfig context for its workloads. It knows the built-in kinds, and refuses every request. */
export function noCluster(remedy: string): Cluster {
  const refuse = () =>
    Promise.reject(
      new UsageError({ reason: 'NoCluster', message: 'this needs the cluster that the workloads run in', remedy }),
    );
  const cluster: Cluster = {
    identity: { context: 'none', server: '', namespace: 'default' },
    now: Date.now,
    outages: () => [],
    resource: async (type) =>
      BUILT_IN_KINDS.find(({ apiVersion, kind }) => apiVersion === type.apiVersion && kind === type.kind),
    ...{
      version: refuse,
      get: refuse,
      list: refuse,
      watch: refuse,
      tryApply: refuse,
      tryPatch: refuse,
      schemas: refuse,
      denied: refuse,
      logs: refuse,
    },
    ...{
      proxyGet: refuse,
      forwardedGet: refuse,
      apply: refuse,
      create: refuse,
      replace: refuse,
      patch: refuse,
      delete: refuse,
    },
    ...{ exec: refuse, forward: refuse, logLines: () => ({ [Symbol.asyncIterator]: () => ({ next: refuse }) }) },
    guarded: () => cluster,
    close() {},
  };
  return cluster;
}
