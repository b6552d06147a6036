import { conditionOf, holds } from '../../kubernetes/objects/status.js';
import { type Kind, up, waiting, withProblem } from '../assessment.js';

export const definition: Kind = {
  awaited: 'to be established',
  sources: [],
  assess(object) {
    const { status, reason = 'NamesNotAccepted', message = reason } = conditionOf(object, 'NamesAccepted') ?? {};
    if (status !== 'False')
      return holds(object, 'Established') ? up('established') : waiting('ready', 'not yet established');
    const remedy = 'Give it names that no other definition in its group has.';
    return withProblem({ stage: 'ready', reason, message, remedy, gracePeriod: 'none' });
  },
};
