import { isDeepStrictEqual } from 'node:util';
import { canonicalJson, isRecord } from '../../system/data.js';
import type { KubeObject } from './object.js';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Of `metadata`: what an object gains in the cluster, and no manifest means. */
export const SERVER_FIELDS = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink'];
export const SERVER_ANNOTATIONS = [
  LAST_APPLIED,
  'deployment.kubernetes.io/revision',
  'deprecated.daemonset.template.generation',
];

/** Whether the objects differ in nothing but what the API server and ship add. */
export function sameContent(a: KubeObject | undefined, b: KubeObject | undefined): boolean {
  if (!a || !b) return a === b;
  const [first, second] = [contentOf(a), contentOf(b)];
  // The slower comparison also takes a field that is undefined for one that is absent.
  return isDeepStrictEqual(first, second) || canonicalJson(first) === canonicalJson(second);
}

export function contentOf({ status: _, ...object }: KubeObject): KubeObject {
  const metadata = Object.entries(object.metadata).flatMap(([field, value]: [string, unknown]) => {
    if (SERVER_FIELDS.includes(field)) return [];
    if (field !== 'labels' && field !== 'annotations') return [[field, value]];
    const kept = Object.entries(isRecord(value) ? value : {}).filter(
      ([key]) => !key.startsWith('ship/') && !SERVER_ANNOTATIONS.includes(key),
    );
    return kept.length > 0 ? [[field, Object.fromEntries(kept)]] : [];
  });
  return { ...object, metadata: Object.fromEntries(metadata) };
}
