import type { Intent } from '../../tasks/context.js';
import type { Setting } from '../clients.js';
import { type Control, type Performed, perform } from '../perform.js';
import { Run, type RunRequest } from '../run.js';
import { completeSteps } from '../steps.js';

export type Deploy = Setting & Control & Pick<RunRequest, 'steps' | 'values'> & { intent?: Intent };

/** Runs `steps`, and those that the environment's settings add, as one release. */
export function deploy({ intent = { action: 'deploy' }, ...request }: Deploy): Promise<Performed> {
  const { environment } = request.project;
  const steps = completeSteps(request.steps, environment, intent);
  return perform(
    new Run({ ...request, intent, steps, title: `${environment.release} to ${environment.name}` }),
    request,
  );
}
