import { isWithin } from '../../kubernetes/apply/drift.js';
import { withoutInjected } from '../../kubernetes/apply/kept-values.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { valueAt } from '../../system/data.js';

/**
 * How a CRD of `crds/` stands to the cluster's, which others may use or keep up to date. Only one that `extends` it is
 * safe to apply: it has a new version, field or value, and lacks none.
 */
export function relationOf(wanted: KubeObject, live: KubeObject): 'same' | 'extends' | 'differs' {
  if (isWithin(withoutInjected(wanted, live).spec, live.spec)) return 'same';
  const [next, now] = [new Set(allowedBy(wanted)), new Set(allowedBy(live))];
  return next.size > now.size && [...now].every((one) => next.has(one)) ? 'extends' : 'differs';
}

function allowedBy(definition: KubeObject): string[] {
  const versions = valueAt(definition, ['spec', 'versions']);
  return (Array.isArray(versions) ? versions : []).flatMap((version) => [
    ...(version?.served ? [`${version.name} served`] : []),
    ...allowedAt(String(version?.name), version?.schema?.openAPIV3Schema),
  ]);
}

function allowedAt(path: string, schema: unknown): string[] {
  if (!schema) return [];
  const { type, properties, items, additionalProperties, enum: values, ...rest } = Object(schema);
  return [
    `${path}: ${type}`,
    ...(rest['x-kubernetes-preserve-unknown-fields'] ? [`${path}: anything`] : []),
    ...(Array.isArray(values) ? values.map((value) => `${path} = ${JSON.stringify(value)}`) : []),
    ...Object.entries(properties ?? {}).flatMap(([name, part]) => allowedAt(`${path}.${name}`, part)),
    ...allowedAt(`${path}[]`, items),
    ...allowedAt(`${path}.*`, additionalProperties),
  ];
}
