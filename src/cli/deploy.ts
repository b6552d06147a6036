import { loadSteps } from '../operations/deploy/steps.js';
import type { Flags } from './flags.js';
import { reportResult } from './output.js';
import { perform } from './perform.js';
import { publishing } from './publish.js';
import { loadSetting } from './setting.js';

export async function deployCommand(environment: string | undefined, flags: Flags): Promise<number> {
  const setting = await loadSetting(environment, flags);
  const pipeline = await publishing(loadSteps(setting.project), setting.project, flags);
  const { result, error } = await perform({ ...setting, pipeline, steps: pipeline, values: {} }, flags);
  return reportResult(result, error, flags);
}
