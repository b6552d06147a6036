import { Clients } from '../operations/deploy/clients.js';
import { type DeployStep, loadSteps, withSignatureCheck } from '../operations/deploy/steps.js';
import { usage } from '../system/errors.js';
import { findRelease } from '../tasks/find-release.js';
import type { AnyTask } from '../tasks/uses-step.js';
import type { Flags } from './flags.js';
import { reportResult } from './output.js';
import { deploys, perform } from './perform.js';
import { loadSetting } from './setting.js';

export async function promoteCommand(from: string, to: string, flags: Flags): Promise<number> {
  if (from === to) throw usage(`${from} cannot be promoted to itself`, 'Name two environments.');
  if (flags.image) throw usage(`promote takes its images from ${from}`, `Leave out --image, or run ship deploy ${to}.`);
  // The flags that choose a cluster or a namespace are for the target.
  const origin = await loadSetting(from, { ...flags, context: undefined, namespace: undefined });
  const setting = await loadSetting(to, flags);
  const pipeline = await loadSteps(setting.project);
  if (!deploys(pipeline))
    throw usage(`the pipeline of ${to} deploys nothing`, 'Choose one with the steps commit and apply.');

  const there = new Clients({ ...origin, steps: [], warn() {} });
  const first = { task: findRelease((logger) => there.read(logger)) as unknown as AnyTask };
  const steps = await withSignatureCheck([first, ...pipeline.filter((step) => !makesImages(step))]);
  const { result, error } = await perform({ ...setting, pipeline, steps, values: {} }, flags).finally(() =>
    there.close(),
  );
  return reportResult(result, error, flags);
}

function makesImages({ task }: DeployStep): boolean {
  return task.name !== 'check-signatures' && ['images', 'sboms', 'signed'].some((value) => task.gives.includes(value));
}
