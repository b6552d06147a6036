import { type ClusterReader, ignoreForbidden } from '../../kubernetes/cluster.js';
import { groupOf, type KubeObject } from '../../kubernetes/objects/object.js';
import { recordsAt } from '../../kubernetes/objects/status.js';
import { isJsonPath } from '../../system/json-path.js';
import type { Call } from '../../system/logger.js';
import { GOALS, PHASES } from './conventions.js';

type Type = { apiVersion: string; kind: string };

// In order of preference.
const COLUMNS = [
  ...GOALS.map((type) => new RegExp(`^\\.status\\.conditions\\[.*["']${type}["'].*\\]\\.status$`)),
  new RegExp(`^\\.status\\.(${PHASES.join('|')})$`),
];

/** The path of the health that a CRD has `kubectl get` print. A status subresource alone is often never written. */
export function healthColumn(crd: KubeObject | undefined, { apiVersion }: Type): string | undefined {
  const version = recordsAt(crd, 'spec', 'versions').find(({ name }) => apiVersion.endsWith(`/${name}`));
  const paths = recordsAt(version, 'additionalPrinterColumns').map(({ jsonPath }) => String(jsonPath));
  return COLUMNS.flatMap((column) => paths.filter((path) => column.test(path))).find(isJsonPath);
}

/** Undefined too for a user who may not read CRDs. */
export async function readHealthColumn(cluster: ClusterReader, type: Type, { signal }: Call) {
  const resource = await cluster.resource(type, { signal });
  if (!resource) return undefined;
  const name = `${resource.plural}.${groupOf(type)}`;
  const ref = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name };
  return healthColumn(await cluster.get(ref, { signal }).catch(ignoreForbidden), type);
}
