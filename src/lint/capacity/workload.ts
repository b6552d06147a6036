import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, typeOf } from '../../kubernetes/objects/object.js';
import { podTemplatePath } from '../../kubernetes/objects/pods.js';

/** An object that makes pods. */
export type Workload = {
  object: KubeObject;
  /** As `Deployment.apps`. */
  type: string;
  namespace: string;
  /** As `Deployment/namespace/name`: what an HPA names. */
  id: string;
  spec: Field;
  /** Of its pods. */
  labels: Field;
  /** Its pods' spec. */
  pod: Field;
  /** Init containers first, as they start. */
  containers: Field[];
  /** Those that run as long as the pod does: sidecars, and the ordinary ones. */
  running: Field[];
};

export const isSidecar = (container: Field) => container.at('restartPolicy').text === 'Always';

export function workloadsOf(objects: readonly KubeObject[], namespace: string): Workload[] {
  return objects.flatMap((object) => {
    const path = podTemplatePath(object);
    if (!path) return [];
    const root = Field.of(object);
    const pod = root.at(...path, 'spec');
    const [init, ordinary] = [pod.at('initContainers').items, pod.at('containers').items];
    const own = object.metadata.namespace || namespace;
    return {
      object,
      type: typeOf(object),
      namespace: own,
      id: `${object.kind}/${own}/${object.metadata.name}`,
      spec: root.at('spec'),
      labels: root.at(...path, 'metadata', 'labels'),
      pod,
      containers: [...init, ...ordinary],
      running: [...init.filter(isSidecar), ...ordinary],
    };
  });
}
