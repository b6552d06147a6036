import type { Kind } from '../assessment.js';
import { assessFleet, unrevised } from '../diagnosis/fleet.js';
import { replicaRefusal } from '../diagnosis/refusal.js';
import type { ReplicaSet } from '../shapes.js';
import { POD_SOURCES } from '../sources.js';
import { unavailable } from './deployment.js';

export const replicaSet: Kind = {
  awaited: 'to have its pods',
  required: 'replicasets',
  sources: POD_SOURCES,
  assess(set: ReplicaSet, scene) {
    const { replicas: wanted = 1, minReadySeconds } = set.spec ?? {};
    const unconfirmed = unavailable(set.status?.availableReplicas, wanted, minReadySeconds);
    const fleet = { wanted, current: scene.live.pods(set), old: [], unconfirmed, refusal: replicaRefusal(set, scene) };
    return unrevised(set, set.status?.observedGeneration, scene) ?? assessFleet(fleet, scene);
  },
};

export const replicationController: Kind = { ...replicaSet, required: 'replicationcontrollers' };
