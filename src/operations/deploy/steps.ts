import { loadPipeline, type StepEntry, type UserStep } from '../../config/pipeline-file.js';
import type { Environment, Project } from '../../config/project.js';
import { deliveryOf } from '../../delivery/choose.js';
import type { Step } from '../../pipeline/order.js';
import { UsageError } from '../../system/errors.js';
import { chooseFrom } from '../../system/nearest.js';
import type { Context, ReadContext } from '../../tasks/context.js';
import type { AnyTask } from '../../tasks/uses-step.js';

export type DeployStep = Step<ReadContext, Context> & {
  /** Absent for a built-in step. */
  user?: UserStep;
};

// Loaded on demand: a pipeline that only builds never reads the cluster's code.
const BUILT_IN = {
  preflight: async () => (await import('../../tasks/preflight.js')).preflight,
  build: async () => (await import('../../tasks/build.js')).build,
  'find-images': async () => (await import('../../tasks/find-images.js')).findImages,
  sbom: async () => (await import('../../tasks/sbom.js')).sbom,
  sign: async () => (await import('../../tasks/sign.js')).sign,
  'check-signatures': async () => (await import('../../tasks/check-signatures.js')).checkSignatures,
  bump: async () => (await import('../../tasks/bump.js')).bump,
  validate: async () => (await import('../../tasks/validate.js')).validate,
  commit: async () => (await import('../../tasks/commit.js')).commit,
  configure: async () => (await import('../../tasks/apply.js')).configure,
  apply: async () => (await import('../../tasks/apply.js')).apply,
  'find-merged': async () => (await import('../../tasks/find-merged.js')).findMerged,
  'find-applied': async () => (await import('../../tasks/find-applied.js')).findApplied,
  rollout: async () => (await import('../../tasks/rollout.js')).rollout,
  verify: async () => (await import('../../tasks/verify.js')).verify,
};

export type BuiltIn = keyof typeof BUILT_IN;
export const BUILT_IN_NAMES = Object.keys(BUILT_IN) as BuiltIn[];

/** The steps that only read, by what they give. `ship run` adds them where its steps need them. */
const SUPPLIERS: Record<string, BuiltIn> = {
  source: 'preflight',
  images: 'find-images',
  edits: 'bump',
  manifests: 'bump',
  changes: 'validate',
  standing: 'validate',
  applied: 'find-applied',
  verdicts: 'rollout',
};

export const isBuiltIn = (name: string): name is BuiltIn => Object.hasOwn(BUILT_IN, name);

export async function builtInStep(name: BuiltIn): Promise<DeployStep> {
  // The runner passes each task the values that it names, which its own types describe.
  return { task: (await BUILT_IN[name]()) as unknown as AnyTask };
}

async function stepOf(entry: StepEntry, dir: string, importModules: boolean): Promise<DeployStep> {
  if (typeof entry === 'string') return builtInStep(entry as BuiltIn);
  const { name, job, uses = '', timeout, retries } = entry;
  const run = uses && !importModules ? [uses] : entry.run;
  const task = run
    ? (await import('../../tasks/run-step.js')).runStep(entry, run)
    : job
      ? (await import('../../tasks/job-step.js')).jobStep(entry, job)
      : await (await import('../../tasks/uses-step.js')).usesStep(name, uses, dir);
  // A Job's timeout is its rollout's deadline, which can say what it was waiting for.
  return { task: task as AnyTask, user: entry, barrier: true, timeoutMs: job ? undefined : timeout, retries };
}

/** The environment's whole pipeline. Without `importModules` no code of the user's is loaded: a `uses` step is only named. */
export async function loadSteps({ dir, environment }: Project, { importModules = true } = {}): Promise<DeployStep[]> {
  const { direct } = await deliveryOf(environment);
  const entries = await loadPipeline(environment.pipeline, { dir, builtIn: BUILT_IN_NAMES, pushDeploys: !direct });
  return Promise.all(entries.map((entry) => stepOf(entry, dir, importModules)));
}

/** Puts `configure` ahead of the first Job that runs between `validate` and `apply`. */
async function withConfigure(steps: DeployStep[]): Promise<DeployStep[]> {
  const at = (name: string) => steps.findIndex(({ task }) => task.name === name);
  const job = steps.findIndex(({ user }, index) => user?.job && index > at('validate') && index < at('apply'));
  return job < 0 || at('configure') >= 0 ? steps : steps.toSpliced(job, 0, await builtInStep('configure'));
}

/** Puts `check-signatures` ahead of the first step that lets an image run. */
export async function withSignatureCheck(steps: DeployStep[]): Promise<DeployStep[]> {
  const first = steps.findIndex(({ task, user }) => user?.job || task.name === 'commit' || task.name === 'apply');
  const present = steps.some(({ task }) => task.name === 'check-signatures');
  return first < 0 || present ? steps : steps.toSpliced(first, 0, await builtInStep('check-signatures'));
}

/** Puts `find-merged` ahead of the rollout of a merged pull request, and after all that could stop the run sooner. */
async function withMergedCommit(steps: DeployStep[]): Promise<DeployStep[]> {
  const names = steps.map(({ task }) => task.name);
  if (!names.includes('rollout') || names.includes('recall') || names.includes('find-merged')) return steps;
  const first = names.findIndex((name) => name === 'apply' || name === 'rollout');
  return steps.toSpliced(first, 0, { ...(await builtInStep('find-merged')), barrier: true });
}

/** Adds the steps that the environment calls for, and that no pipeline file has to name. */
export async function completeSteps(chosen: DeployStep[], environment: Environment): Promise<DeployStep[]> {
  let steps = chosen;
  if (environment.requireSignature) steps = await withSignatureCheck(steps);
  if (environment.git?.pullRequest) steps = await withMergedCommit(steps);
  return (await deliveryOf(environment)).direct ? withConfigure(steps) : steps;
}

/** The named steps in the pipeline's order, and the reading steps that supply what `given` lacks. */
export async function selectSteps(
  pipeline: DeployStep[],
  names: readonly string[],
  given: readonly string[],
): Promise<DeployStep[]> {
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
      const name = SUPPLIERS[value];
      const givers = all.slice(0, all.indexOf(step)).filter(({ task }) => task.gives.includes(value));
      if (!name || given.includes(value) || givers.some((giver) => chosen.has(giver))) continue;
      const [first] = givers;
      if (!first) continue;
      const supplier = all.find(({ task }) => task.name === name) ?? (await builtInStep(name));
      if (!all.includes(supplier)) all.splice(all.indexOf(first), 0, supplier);
      chosen.add(supplier);
    }
  }
  return all.filter((step) => chosen.has(step));
}
