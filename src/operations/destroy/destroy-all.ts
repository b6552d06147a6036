import pLimit from 'p-limit';
import { isNamespace } from '../../delivery/namespaces.js';
import type { StepReport } from '../../pipeline/events.js';
import { groupBy } from '../../system/data.js';
import type { Failure } from '../../system/errors.js';
import type { Setting } from '../clients.js';
import type { Part } from '../combine.js';
import { inTurn } from '../joint/in-turn.js';
import type { Control } from '../perform.js';
import { type Destroyed, type DestroyFlags, destroy } from './destroy.js';

/** `destroyed` is absent where it failed, or was never started. */
export type DestroyResult = {
  outcome: Destroyed['outcome'] | 'failed' | 'skipped';
  destroyed?: Destroyed;
  changes?: unknown[];
  steps: StepReport[];
  failure?: Failure;
};

/** Dependants first. The last release of a namespace sees to the namespace, for all. */
export function destroyAll(settings: Setting[], control: Control, flags: DestroyFlags): Promise<Part<DestroyResult>[]> {
  const placeOf = ({ project: { environment } }: Setting) => `${environment.context} ${environment.namespace}`;
  const places = groupBy(settings, placeOf);
  const done: Setting[] = [];
  const { entry, environment } = (settings[0] as Setting).project;
  const skipped: DestroyResult = { outcome: 'skipped', steps: [] };
  const turns = { title: `${entry?.project.name} in ${environment.name}`, reverse: true, skipped };
  const limits = new Map([...places.keys()].map((place) => [place, pLimit(1)]));

  async function destroyOne(request: Setting & Control) {
    const earlier = done.filter((one) => placeOf(one) === placeOf(request));
    const isLast = earlier.length + 1 === places.get(placeOf(request))?.length;
    const companions = isLast ? earlier.map(({ project }) => project.environment.release) : [];
    const { result, error, destroyed } = await destroy(request, { ...flags, companions });
    const { failure, steps } = result;
    if (failure || !destroyed) return { result: { outcome: 'failed' as const, failure, steps }, error };
    done.push(request);
    const left = destroyed.left.filter((item) => isLast || !isNamespace(item));
    return {
      result: { outcome: destroyed.outcome, destroyed: { ...destroyed, left }, changes: destroyed.deleted, steps },
    };
  }
  return inTurn<DestroyResult>(settings, control, turns, (request) =>
    (limits.get(placeOf(request)) ?? pLimit(1))(destroyOne, request),
  );
}
