import { nameOf, refOf } from '../../kubernetes/objects/object.js';
import { conditionOf, lastSeen, type Pod, timeOf } from '../../kubernetes/objects/status.js';
import type { Problem, RolloutView } from '../assessment.js';

const OWN_STORAGE = /ephemeral local storage usage exceeds|exceeded its local ephemeral storage limit|EmptyDir volume/i;
const REFUSED_BY_NODE = ['SysctlForbidden', 'AppArmor', 'PodOSNotSupported', 'PodOSSelectorNodeLabelDoesNotMatch'];

export type Eviction = { reason: string; message: string; at: number };

/** Why the node ended the pod, or is ending it. */
export function evictionOf(pod: Pod, { live }: RolloutView): Eviction | undefined {
  // The event comes first, and is all there is of a pod that exits with 0 when it is told to stop.
  const event = live.events(refOf(pod), pod.metadata.uid).find(({ reason }) => reason === 'Evicted');
  if (event) return { reason: 'Evicted', message: event.message?.trim() ?? 'it was evicted', at: lastSeen(event) };
  const { phase, reason, message = reason } = pod.status ?? {};
  if (phase !== 'Failed' || !reason) return undefined;
  const at = timeOf(conditionOf(pod, 'Ready')?.lastTransitionTime ?? pod.metadata.creationTimestamp);
  return { reason, message: message?.trim() ?? '', at };
}

/** The problem in an eviction that is the pod's own fault. */
export function ownFault(pod: Pod, { reason, message }: Eviction): Problem | undefined {
  const common = { stage: 'started', reason, object: nameOf(pod), message, gracePeriod: 'none' } as const;
  if (reason === 'Evicted' && OWN_STORAGE.test(message))
    return { ...common, remedy: "Raise its ephemeral-storage limit or the volume's sizeLimit, or write less." };
  if (REFUSED_BY_NODE.includes(reason)) return { ...common, remedy: 'Remove the setting, or allow it on the nodes.' };
  return undefined;
}
