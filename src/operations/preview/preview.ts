import type { RunStep } from '../../tasks/roles.js';
import type { Setting } from '../clients.js';
import { deploy } from '../deploy/deploy.js';
import type { Control, Performed } from '../perform.js';
import { completeSteps } from '../steps.js';
import type { BaseChoice } from './reviewer.js';
import { Reviewer } from './reviewer.js';
import { describeUserStep, previewSteps } from './steps.js';

/** The dry run, made to go on without access, with what a reviewer needs besides. */
export async function preview(request: Setting & Control, pipeline: RunStep[], base: BaseChoice): Promise<Performed> {
  const { environment } = request.project;
  const intent = { action: 'preview' } as const;
  const reviewer = new Reviewer(base);
  const steps = previewSteps(completeSteps(pipeline, environment, intent), reviewer);
  const { result, error } = await deploy({ ...request, intent, steps, values: {} });
  const report = reviewer.report();
  if (!report) return { result, error };
  const { changes, ...facts } = report;
  const userSteps = pipeline.flatMap(({ user }) => (user ? [describeUserStep(user)] : []));
  return {
    result: {
      ...result,
      changes: changes.map(({ action, kind, namespace, name }) => ({ action, kind, namespace, name })),
      preview: { release: environment.release, ...facts, userSteps },
    },
    error,
  };
}
