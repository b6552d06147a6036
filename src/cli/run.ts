import { openSource } from '../git/source.js';
import { deploy } from '../operations/deploy/deploy.js';
import { readState, type State, writeState } from '../operations/deploy/state-file.js';
import { loadSteps, selectSteps } from '../operations/steps.js';
import type { ValueMap } from '../pipeline/order.js';
import { UsageError } from '../system/errors.js';
import { short } from '../system/sha.js';
import { deploys, reaches } from '../tasks/roles.js';
import type { Flags } from './flags.js';
import { watchRelease } from './screen.js';
import { loadSetting } from './setting.js';

export async function runCommand(names: string[], flags: Flags & { env?: string; state?: string }): Promise<number> {
  const setting = await loadSetting(flags.env, flags);
  const { project, options } = setting;
  const pipeline = await loadSteps(project);
  const file = flags.state;
  const here = file
    ? { project: project.name, source: (await (await openSource(project.dir)).state()).commit }
    : undefined;

  const builds = pipeline.some((step) => names.includes(step.task.name) && reaches(step, 'registry-push'));
  const values: ValueMap = file && here ? carried(file, await readState(file), here, builds) : {};
  if (Object.keys(options.images).length > 0) delete values.images;
  const steps = selectSteps(pipeline, names, Object.keys(values));
  return watchRelease(project, steps.some(deploys), flags, async (control) => {
    const performed = await deploy({ ...setting, ...control, steps, values });
    if (file && here && !flags.dryRun && !performed.result.failure)
      await writeState(file, { ...here, values }, pipeline);
    return performed;
  });
}

// Another commit's images under this commit's name would be a wrong release that looks right.
function carried(file: string, state: State | undefined, here: Omit<State, 'values'>, startsAfresh: boolean): ValueMap {
  if (state?.project === here.project && state.source === here.source) return state.values;
  if (!state || startsAfresh) return {};
  const message = `is of ${state.project} at ${short(state.source)}, but this is ${here.project} at ${short(here.source)}`;
  throw new UsageError({
    reason: 'InvalidState',
    file,
    message,
    remedy: 'Check out the commit that was built, or run build again.',
  });
}
