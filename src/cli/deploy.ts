import { deploy } from '../operations/deploy/deploy.js';
import { loadSteps } from '../operations/steps.js';
import { deploys } from '../tasks/roles.js';
import type { Flags } from './flags.js';
import { publishing } from './publish.js';
import { watchRelease } from './screen.js';
import { loadSetting } from './setting.js';

export async function deployCommand(environment: string | undefined, flags: Flags): Promise<number> {
  const setting = await loadSetting(environment, flags);
  const steps = await publishing(loadSteps(setting.project), setting.project, flags);
  return watchRelease(setting.project, steps.some(deploys), flags, (control) =>
    deploy({ ...setting, ...control, steps, values: {} }),
  );
}
