import { openSource } from '../git/source.js';
import { deploy } from '../operations/deploy/deploy.js';
import { readState, type State, writeState } from '../operations/deploy/state-file.js';
import { preview } from '../operations/preview/preview.js';
import { promote } from '../operations/promote/promote.js';
import { rollback } from '../operations/rollback/rollback.js';
import { loadSteps, selectSteps } from '../operations/steps.js';
import type { ValueMap } from '../pipeline/task.js';
import { UsageError, usage } from '../system/errors.js';
import { short } from '../system/quantities.js';
import { deploys, reaches } from '../tasks/roles.js';
import type { Flags } from './flags.js';
import { publishing, pullRequest } from './publish.js';
import { watchRelease } from './screen.js';
import { loadSetting, NO_VARIABLES } from './setting.js';

export async function deployCommand([environment]: string[], flags: Flags): Promise<number> {
  const setting = await loadSetting(environment, flags);
  const steps = await publishing(loadSteps(setting.project), setting.project, flags);
  return watchRelease(setting.project, steps.some(deploys), flags, (control) =>
    deploy({ ...setting, ...control, steps, values: {} }),
  );
}

export async function previewCommand([environment]: string[], given: Flags & { base?: string }): Promise<number> {
  const flags = { ...given, dryRun: true, output: given.output ?? 'markdown' };
  const setting = await loadSetting(environment, flags);
  const { project } = setting;
  const pipeline = await publishing(loadSteps(project, { importModules: false }), project, flags);
  const base = {
    // Where the Git server cannot be asked, the comment says so.
    ref: flags.base ?? (await pullRequest().catch(() => undefined))?.base,
    overrides: { context: flags.context, namespace: flags.namespace },
  };
  return watchRelease(project, false, flags, (control) => preview({ ...setting, ...control }, pipeline, base));
}

export async function promoteCommand([from = '', to = '']: string[], flags: Flags): Promise<number> {
  if (from === to) throw usage(`${from} cannot be promoted to itself`, 'Name two environments.');
  if (flags.image) throw usage(`promote takes its images from ${from}`, `Leave out --image, or run ship deploy ${to}.`);
  // The flags that choose a cluster or a namespace are for the target.
  const origin = await loadSetting(from, { ...flags, context: undefined, namespace: undefined }, NO_VARIABLES);
  const setting = await loadSetting(to, flags);
  const pipeline = await loadSteps(setting.project);
  if (!pipeline.some(deploys))
    throw usage(`the pipeline of ${to} deploys nothing`, 'Choose one with the steps commit and apply.');
  return watchRelease(setting.project, true, flags, (control) => promote(origin, { ...setting, ...control }, pipeline));
}

export async function undoCommand(
  [environment]: string[],
  flags: Flags & { to?: string; allowIrreversible?: boolean },
): Promise<number> {
  if (flags.to !== undefined && !/^[1-9]\d{0,8}$/.test(flags.to)) {
    throw usage(`--to takes a release's number, not "${flags.to}"`, 'See ship history.');
  }
  const setting = await loadSetting(environment, flags, NO_VARIABLES);
  const asked = { to: flags.to ? Number(flags.to) : undefined, allowIrreversible: flags.allowIrreversible ?? false };
  return watchRelease(setting.project, true, flags, (control) => rollback({ ...setting, ...control }, asked));
}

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
