import type { V1Container, V1PodTemplateSpec } from '@kubernetes/client-node';
import { isRecord, type Path, valueAt } from '../../system/data.js';
import { type KubeObject, typeOf, type Wire } from './object.js';

export type PodTemplate = Wire<V1PodTemplateSpec>;
export type Container = Wire<V1Container>;

const TEMPLATE_PATHS: Path[] = [
  ['spec', 'template'],
  ['spec', 'jobTemplate', 'spec', 'template'],
];

/** Where an object keeps its pod template, judged by shape so that custom workloads count. A Pod is its own. */
export function podTemplatePath(object: KubeObject): Path | undefined {
  const paths = object.kind === 'Pod' ? [[]] : TEMPLATE_PATHS;
  return paths.find((path) => Array.isArray(valueAt(object, [...path, 'spec', 'containers'])));
}

export function podTemplateOf(object: KubeObject): PodTemplate | undefined {
  const path = podTemplatePath(object);
  return path && (valueAt(object, path) as PodTemplate);
}

/** Init containers first, as they start. */
export function containersOf(template: PodTemplate | undefined): Container[] {
  return [template?.spec?.initContainers, template?.spec?.containers].flatMap((list) =>
    Array.isArray(list) ? list.filter(isRecord) : [],
  );
}

export const isJob = (subject: { apiVersion: string; kind: string }) => typeOf(subject) === 'Job.batch';

export const replicasOf = (object: KubeObject | undefined) => valueAt(object, ['spec', 'replicas']);

export function withReplicas(object: KubeObject, replicas: unknown): KubeObject {
  if (!isRecord(object.spec)) return object;
  const { replicas: _written, ...spec } = object.spec;
  return { ...object, spec: replicas === undefined ? spec : { ...spec, replicas } };
}
