import type { Intent } from '../../tasks/context.js';
import type { Setting } from '../clients.js';
import { performAll } from '../joint/perform-all.js';
import type { Planning } from '../joint/plan.js';
import type { Control, Performed } from '../perform.js';
import type { RunRequest } from '../run.js';
import { completeSteps } from '../steps.js';

export type Deploy = Setting & Pick<RunRequest, 'steps' | 'values' | 'needsLock'> & { intent?: Intent };

/** Runs each release's `steps`, and those that its settings add, as one change. Resolves to how each ended. */
export async function deploy(releases: Deploy[], control: Control, choose?: Planning['choose']): Promise<Performed[]> {
  const requests = releases.map(({ intent = { action: 'deploy' }, ...request }): RunRequest => {
    const { environment } = request.project;
    const steps = completeSteps(request.steps, environment, intent);
    // The real run may follow, and must not start from predictions.
    const values = control.dryRun ? { ...request.values } : request.values;
    return { ...request, ...control, intent, steps, values, title: `${environment.release} to ${environment.name}` };
  });
  const performed = await performAll(requests, control, choose);
  return performed.map((one, index) => ({ ...one, request: requests[index] }));
}
