import { conditionOf } from '../../kubernetes/objects/status.js';
import { type Kind, stored } from '../assessment.js';

export const autoscaler: Kind = {
  sources: [],
  assess(object) {
    // ScalingActive is not read: new pods have no metrics for a minute or so.
    const { status, message = 'no reason given' } = conditionOf(object, 'AbleToScale') ?? {};
    return stored(status === 'False' ? `it cannot scale: ${message}` : undefined);
  },
};
