import { loadSteps } from '../operations/deploy/steps.js';
import { undoSteps } from '../operations/rollback/steps.js';
import { usage } from '../system/errors.js';
import type { Flags } from './flags.js';
import { reportResult } from './output.js';
import { perform } from './perform.js';
import { loadSetting } from './setting.js';

export async function undoCommand(environment: string | undefined, flags: Flags & { to?: string }): Promise<number> {
  if (flags.to !== undefined && !/^[1-9]\d{0,8}$/.test(flags.to)) {
    throw usage(`--to takes a release's number, not "${flags.to}"`, 'See ship history.');
  }
  // Going back is the one case in which an older commit may replace a newer one.
  const setting = await loadSetting(environment, { ...flags, retry: true });
  // Today's checks may ask for what an earlier release never had. Its images were checked when it was deployed.
  const project = {
    ...setting.project,
    environment: { ...setting.project.environment, verify: [], requireSignature: undefined },
  };
  const [pipeline, steps] = await Promise.all([
    loadSteps(project),
    undoSteps(project, flags.to ? Number(flags.to) : undefined),
  ]);
  const { result, error } = await perform({ ...setting, project, pipeline, steps, values: {} }, flags);
  return reportResult(result, error, flags);
}
