import type { Intent } from '../../tasks/context.js';
import type { Setting } from '../clients.js';
import { performAll } from '../joint/perform-all.js';
import type { Planning } from '../joint/plan.js';
import type { Control, Performed } from '../perform.js';
import type { RunRequest } from '../run.js';
import { completeSteps } from '../steps.js';

export type Deploy = Setting & Pick<RunRequest, 'steps' | 'values' | 'needsLock'> & { intent?: Intent };

/** Runs each release's `steps`, and those that its settings add, as one change. Resolves to how each ended. */
export function deploy(releases: Deploy[], control: Control, choose?: Planning['choose']): Promise<Performed[]> {
  const requests = releases.map(({ intent = { action: 'deploy' }, ...request }): RunRequest => {
    const { environment } = request.project;
    const steps = completeSteps(request.steps, environment, intent);
    return { ...request, ...control, intent, steps, title: `${environment.release} to ${environment.name}` };
  });
  return performAll(requests, control, choose);
}
