import { loadSteps } from '../deploy/steps.js';
import type { Flags } from './flags.js';
import { reportResult } from './output.js';
import { perform } from './perform.js';
import { loadSetting } from './setting.js';

export async function deployCommand(environment: string | undefined, flags: Flags): Promise<number> {
  const setting = await loadSetting(environment, flags);
  const pipeline = await loadSteps(setting.project);
  const { result, error } = await perform({ ...setting, pipeline, steps: pipeline, values: {} }, flags);
  return reportResult(result, error, flags);
}
