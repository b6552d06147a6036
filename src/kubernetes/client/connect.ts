import { methodsOf } from '../../system/data.js';
import type { Cluster, ClusterReader } from '../cluster.js';
import { Discovery } from './discovery.js';
import { readerOf } from './reader.js';
import { Requests } from './requests.js';
import { Server } from './server.js';
import { findTarget } from './target.js';
import { clusterOf } from './writer.js';

/** Reads the kubeconfig. No plugin runs and nothing is sent until the first call. */
export async function connect(options: {
  kubeconfig?: string;
  context?: string;
  /** How long a write may go without an answer. */
  writeTimeoutMs?: number;
  /** Gets each of the server's warnings once. */
  warn(message: string): void;
}): Promise<Cluster> {
  const requests = new Requests(new Server(findTarget(options), options.warn), options.writeTimeoutMs);
  const discovery = new Discovery(requests);
  return clusterOf({ reader: readerOf(requests, discovery), requests, discovery });
}

const READING = [
  'now',
  'outages',
  'version',
  'resource',
  'get',
  'list',
  'watch',
  'tryApply',
  'tryPatch',
  'schemas',
  'denied',
  'logs',
  'forwardedGet',
  'proxyGet',
] as const;

export function readOnly(cluster: ClusterReader): ClusterReader {
  return Object.freeze({ identity: Object.freeze({ ...cluster.identity }), ...methodsOf(cluster, READING) });
}
