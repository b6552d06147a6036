import { methodsOf } from '../../system/data.js';
import type { ClusterReader } from '../cluster.js';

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
  'denied',
  'logs',
  'forwardedGet',
  'proxyGet',
] as const;

export function readOnly(cluster: ClusterReader): ClusterReader {
  return Object.freeze({ identity: Object.freeze({ ...cluster.identity }), ...methodsOf(cluster, READING) });
}
