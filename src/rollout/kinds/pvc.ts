import { refOf } from '../../kubernetes/objects/object.js';
import type { PersistentVolumeClaim } from '../../kubernetes/objects/status.js';
import { type Kind, unchecked, up, waiting, withProblem } from '../assessment.js';
import { EVENTS } from '../sources.js';

export const claim: Kind = {
  awaited: 'to be bound, unless it waits for its first pod',
  sources: [EVENTS],
  assess(object: PersistentVolumeClaim, { live }) {
    const { namespace, uid, annotations } = object.metadata;
    if (object.status?.phase === 'Bound') return up('bound');
    if (object.status?.phase === 'Lost')
      return withProblem({
        stage: 'ready',
        reason: 'ClaimLost',
        message: 'the volume that it was bound to is gone',
        remedy: 'Restore the PersistentVolume, or make a new PersistentVolumeClaim.',
        gracePeriod: 'none',
      });
    // The binding mode is in the StorageClass, which a Role cannot read. The claim's events tell it too.
    if (!live.sees(EVENTS, namespace)) return unchecked('pending');
    const events = live.events(refOf(object), uid);
    const chosen = annotations?.['volume.kubernetes.io/selected-node'];
    if (!chosen && events.some(({ reason }) => reason === 'WaitForFirstConsumer'))
      return up('waits for its first pod', { reached: ['admitted'] });
    const { reason, message = '' } = events.find(({ type }) => type === 'Warning') ?? events[0] ?? {};
    if (!reason) return waiting('ready', 'pending');
    const remedy = 'Check its storageClassName, and that the class can provide such a volume.';
    return waiting('ready', 'pending', {
      problem: { stage: 'ready', reason, message, remedy, gracePeriod: 'deadline' },
    });
  },
};
