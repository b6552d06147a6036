import type { ClusterReader } from '../cluster.js';

/** The reading half alone: a cast or a plain JavaScript task finds nothing to write with. */
export function readOnly(cluster: ClusterReader): ClusterReader {
  return Object.freeze<ClusterReader>({
    identity: Object.freeze({ ...cluster.identity }),
    now: () => cluster.now(),
    outages: () => cluster.outages(),
    version: (call) => cluster.version(call),
    resource: (type, call) => cluster.resource(type, call),
    get: (ref, call) => cluster.get(ref, call),
    list: (query, call) => cluster.list(query, call),
    watch: (query, watcher, signal) => cluster.watch(query, watcher, signal),
    tryApply: (object, call) => cluster.tryApply(object, call),
    tryPatch: (ref, patch, call) => cluster.tryPatch(ref, patch, call),
    denied: (wanted, call) => cluster.denied(wanted, call),
    logs: (pod, call) => cluster.logs(pod, call),
    forwardedGet: (to, call) => cluster.forwardedGet(to, call),
    proxyGet: (to, call) => cluster.proxyGet(to, call),
  });
}
