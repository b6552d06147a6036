import type * as k8s from '@kubernetes/client-node';
import type { Wire } from '../../src/kubernetes/objects/object.js';

export type Container = Wire<k8s.V1Container> & { name: string; image: string };
export type ContainerStatus = Wire<k8s.V1ContainerStatus>;
export type Condition = Wire<k8s.V1PodCondition>;
export type PodStatus = Wire<k8s.V1PodStatus>;
export type Probe = Wire<k8s.V1Probe>;
export type Volume = Wire<k8s.V1Volume>;

/** A pod as the API server stores it, defaults filled in. */
export type Pod = {
  metadata: Wire<k8s.V1ObjectMeta> & { name: string; namespace: string; uid: string };
  spec: Omit<Wire<k8s.V1PodSpec>, 'containers' | 'initContainers'> & {
    containers: Container[];
    initContainers?: Container[];
  };
};

export const NODE = { name: 'sandbox', address: '127.0.0.1', port: 10250 };

/** Kubernetes keeps whole seconds. */
export const timestamp = () => new Date().toISOString().replace(/\.\d+/, '');

/** How a kubelet names a pod in its messages. */
export const podLabel = ({ metadata }: Pod) => `${metadata.name}_${metadata.namespace}(${metadata.uid})`;
