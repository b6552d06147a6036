import { promote } from '../operations/promote/promote.js';
import { loadSteps } from '../operations/steps.js';
import { usage } from '../system/errors.js';
import { deploys } from '../tasks/roles.js';
import type { Flags } from './flags.js';
import { watchRelease } from './screen.js';
import { loadSetting } from './setting.js';

export async function promoteCommand(from: string, to: string, flags: Flags): Promise<number> {
  if (from === to) throw usage(`${from} cannot be promoted to itself`, 'Name two environments.');
  if (flags.image) throw usage(`promote takes its images from ${from}`, `Leave out --image, or run ship deploy ${to}.`);
  // The flags that choose a cluster or a namespace are for the target.
  const origin = await loadSetting(from, { ...flags, context: undefined, namespace: undefined });
  const setting = await loadSetting(to, flags);
  const pipeline = await loadSteps(setting.project);
  if (!pipeline.some(deploys))
    throw usage(`the pipeline of ${to} deploys nothing`, 'Choose one with the steps commit and apply.');
  return watchRelease(setting.project, true, flags, (control) => promote(origin, { ...setting, ...control }, pipeline));
}
