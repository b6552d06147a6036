import type { ReplicaSet } from '../../kubernetes/objects/status.js';
import type { Kind } from '../assessment.js';
import { replicaRefusal } from '../diagnosis/failed-create.js';
import { assessReplicas, unrevised } from '../diagnosis/replicas.js';
import { POD_SOURCES } from '../sources.js';
import { unavailable } from './deployment.js';

export const replicaSet: Kind = {
  awaited: 'to have its pods',
  required: 'replicasets',
  sources: POD_SOURCES,
  assess(set: ReplicaSet, view) {
    const { replicas: wanted = 1, minReadySeconds } = set.spec ?? {};
    const unconfirmed = unavailable(set.status?.availableReplicas, wanted, minReadySeconds);
    const replicas = { wanted, current: view.live.pods(set), old: [], unconfirmed, refusal: replicaRefusal(set, view) };
    return unrevised(set, set.status?.observedGeneration, view) ?? assessReplicas(replicas, view);
  },
};

export const replicationController: Kind = { ...replicaSet, required: 'replicationcontrollers' };
