import type { KubeObject } from '../../kubernetes/objects/object.js';
import { conditionOf, holds } from '../../kubernetes/objects/status.js';
import { valueAt } from '../../system/data.js';
import { type Kind, up, waiting, withProblem } from '../assessment.js';

export const definition: Kind = {
  awaited: 'to be established',
  sources: [],
  assess(object) {
    const conflict = nameConflict(object);
    if (conflict) return withProblem({ ...conflict, gracePeriod: 'none' });
    return holds(object, 'Established') ? up('established') : waiting('ready', 'not yet established');
  },
};

export function nameConflict(crd: KubeObject) {
  const { status, reason = 'NamesNotAccepted', message = reason } = conditionOf(crd, 'NamesAccepted') ?? {};
  // The condition has no generation. If it quotes only names that are no longer asked for, it is from before the fix.
  const quoted = message.match(/"[^"]+"/g);
  const names = JSON.stringify(valueAt(crd, ['spec', 'names']));
  if (status !== 'False' || (names && quoted?.every((name) => !names.includes(name)))) return undefined;
  const remedy = 'Give it names that no other CRD in its group has.';
  return { stage: 'ready', reason, message, remedy } as const;
}
