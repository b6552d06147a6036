import { loadPipeline, type UserStep } from '../config/pipeline-file.js';
import { type Environment, isDirect, type Project } from '../config/project.js';
import { UsageError } from '../system/errors.js';
import { chooseFrom } from '../system/nearest.js';
import type { Intent } from '../tasks/context.js';
import * as list from '../tasks/list.js';
import { type Roles, type RunStep, stepOf } from '../tasks/roles.js';
import { jobStep } from '../tasks/user/job.js';
import { runStep } from '../tasks/user/run.js';
import { usesStep } from '../tasks/user/uses.js';

const BUILT_IN: RunStep[] = Object.values(list).map(stepOf);

/** Those that a pipeline file may name. */
export const BUILT_IN_NAMES = BUILT_IN.flatMap(({ task, roles }) => (roles.internal ? [] : task.name));

export const builtInStep = (name: string) => BUILT_IN.find(({ task }) => task.name === name);

/** The built-in step that gives `value` by reading alone. */
export const supplierOf = (value: string) =>
  BUILT_IN.find(({ task, roles }) => roles.supplies && task.gives.includes(value));

/** The outputs that pass from one job to the next. */
export const carriedBy = (pipeline: readonly RunStep[]) =>
  [...BUILT_IN, ...pipeline].flatMap(({ roles }) => roles.carries ?? []);

async function userStep(user: UserStep, dir: string, importModules: boolean): Promise<RunStep> {
  const { name, job, uses = '', timeout, retries, optional } = user;
  const run = uses && !importModules ? [uses] : user.run;
  const task = run ? runStep(user, run) : job ? jobStep(user, job) : await usesStep(name, uses, dir);
  const roles: Roles = {
    changes: 'other',
    ...('roles' in task ? (task.roles as Roles) : { carries: task.gives as string[] }),
  };
  // A Job's timeout is its rollout's deadline, which can say what it was waiting for.
  return { ...stepOf({ ...task, roles }), user, timeoutMs: job ? undefined : timeout, retries, optional };
}

function loadEntries({ dir, environment }: Project) {
  return loadPipeline(environment.pipeline, {
    dir,
    builtIn: BUILT_IN_NAMES,
    // Where the push is the deploy, what must come before the apply must come before the push.
    before: isDirect(environment) ? {} : { [list.apply.name]: list.commit.name },
  });
}

/** The environment's whole pipeline. Without `importModules` no code of the user's is loaded: a `uses` step is only named. */
export async function loadSteps(project: Project, { importModules = true } = {}): Promise<RunStep[]> {
  const steps = (await loadEntries(project)).map(async (entry) => {
    if (typeof entry === 'string') return builtInStep(entry) ?? [];
    return entry.when ? [] : userStep(entry, project.dir, importModules);
  });
  return (await Promise.all(steps)).flat();
}

/** The user's steps that follow a run, and are no part of it. */
export async function loadWhenSteps(project: Project): Promise<UserStep[]> {
  return (await loadEntries(project)).flatMap((entry) => (typeof entry !== 'string' && entry.when ? entry : []));
}

/** Adds the steps that a setting calls for, and that no pipeline file has to name. */
export function completeSteps(chosen: RunStep[], environment: Environment, intent: Intent): RunStep[] {
  return BUILT_IN.reduce((steps, step) => {
    const at = step.roles.addedAt?.(steps, environment, intent) ?? -1;
    return at < 0 || steps.some(({ roles }) => roles === step.roles) ? steps : steps.toSpliced(at, 0, step);
  }, chosen);
}

/** The named steps in the pipeline's order, and the reading steps that supply what `given` lacks. */
export function selectSteps(pipeline: RunStep[], names: readonly string[], given: readonly string[]): RunStep[] {
  const all = [...pipeline];
  const known = all.map(({ task }) => task.name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown)
    throw new UsageError({
      reason: 'UnknownStep',
      message: `the pipeline has no step "${unknown}"`,
      remedy: chooseFrom(unknown, known),
    });

  const chosen = new Set(all.filter(({ task }) => names.includes(task.name)));
  for (const step of chosen) {
    // A user's command is promised the release's images and commit.
    for (const value of [...step.task.needs, ...(step.user ? ['source', 'images'] : [])]) {
      const supplier = supplierOf(value);
      const givers = all.slice(0, all.indexOf(step)).filter(({ task }) => task.gives.includes(value));
      if (!supplier || given.includes(value) || givers.some((giver) => chosen.has(giver))) continue;
      const [first] = givers;
      if (!first) continue;
      if (!all.includes(supplier)) all.splice(all.indexOf(first), 0, supplier);
      chosen.add(supplier);
    }
  }
  return all.filter((step) => chosen.has(step));
}
