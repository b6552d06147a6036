import type { Logger } from '../../system/logger.js';
import { findRelease } from '../../tasks/list.js';
import { type RunStep, reaches, stepOf } from '../../tasks/roles.js';
import { Clients, type Setting } from '../clients.js';
import type { Deploy } from '../deploy/deploy.js';
import { deploy } from '../deploy/deploy.js';
import type { Control, Performed } from '../perform.js';

/** `origin` is the same release in the environment to promote from. Without one, it is deployed as by `ship deploy`. */
export type Promotion = Setting & { pipeline: RunStep[]; origin?: Setting };

/** Deploys the digests that run in each origin, with the target's own pipeline but for what makes images. */
export async function promote(releases: Promotion[], control: Control): Promise<Performed[]> {
  const makesImages = (step: RunStep) =>
    !reaches(step, 'public-key') && ['images', 'sboms', 'signed'].some((value) => step.task.gives.includes(value));
  const origins: Clients[] = [];
  const requests = releases.map(({ origin, pipeline, ...setting }): Deploy => {
    if (!origin) return { ...setting, steps: pipeline, values: {} };
    const there = new Clients(origin, { intent: { action: 'inspect' }, access: new Set(), warn() {} });
    origins.push(there);
    const steps = [stepOf(findRelease), ...pipeline.filter((step) => !makesImages(step))];
    return {
      ...setting,
      steps,
      values: {},
      intent: { action: 'promote', from: (logger: Logger) => there.read(logger) },
    };
  });
  try {
    return await deploy(requests, control);
  } finally {
    for (const there of origins) there.close();
  }
}
