import type { Logger } from '../../system/logger.js';
import { findRelease } from '../../tasks/list.js';
import { type RunStep, reaches, stepOf } from '../../tasks/roles.js';
import { Clients, type Setting } from '../clients.js';
import { deploy } from '../deploy/deploy.js';
import type { Control, Performed } from '../perform.js';

/** Deploys the digests that run in `origin`, with the target's own pipeline but for what makes images. */
export async function promote(origin: Setting, request: Setting & Control, pipeline: RunStep[]): Promise<Performed> {
  const there = new Clients(origin, { intent: { action: 'inspect' }, access: new Set(), warn() {} });
  const makesImages = (step: RunStep) =>
    !reaches(step, 'public-key') && ['images', 'sboms', 'signed'].some((value) => step.task.gives.includes(value));
  const steps = [stepOf(findRelease), ...pipeline.filter((step) => !makesImages(step))];
  const intent = { action: 'promote', from: (logger: Logger) => there.read(logger) } as const;
  return deploy({ ...request, steps, values: {}, intent }).finally(() => there.close());
}
