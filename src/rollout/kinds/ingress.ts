import { conditionOf, recordsAt } from '../../kubernetes/objects/status.js';
import { type Kind, stored } from '../assessment.js';

// An address can take minutes, and a release that is otherwise well is not undone for it: these only warn.
const NO_ADDRESS = 'it has no address yet';

function objection(holder: unknown, generation = 0): string | undefined {
  const condition = ['Accepted', 'ResolvedRefs']
    .map((type) => conditionOf(holder, type))
    .find((found) => found?.status === 'False' && (found.observedGeneration ?? generation) >= generation);
  return (
    condition &&
    `its controller reports ${[condition.reason ?? 'a fault', condition.message].filter(Boolean).join(': ')}`
  );
}

export const ingress: Kind = {
  sources: [],
  assess: (object) => stored(recordsAt(object, 'status', 'loadBalancer', 'ingress').length ? undefined : NO_ADDRESS),
};

export const gateway: Kind = {
  sources: [],
  assess: (object) =>
    stored(
      objection(object, object.metadata.generation) ??
        (recordsAt(object, 'status', 'addresses').length ? undefined : NO_ADDRESS),
    ),
};

export const route: Kind = {
  sources: [],
  assess: (object) =>
    stored(
      recordsAt(object, 'status', 'parents')
        .map((status) => objection({ status }, object.metadata.generation))
        .find(Boolean),
    ),
};
