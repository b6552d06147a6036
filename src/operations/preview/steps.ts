import type { UserStep } from '../../config/pipeline-file.js';
import { referenceOf } from '../../image/image.js';
import type { Planned } from '../../pipeline/task.js';
import { Superseded } from '../../release/order.js';
import { ShipError } from '../../system/errors.js';
import type { ReadContext } from '../../tasks/run-context.js';
import type { AnyTask } from '../../tasks/uses-step.js';
import type { Values } from '../../tasks/values.js';
import { builtInStep, type DeployStep } from '../deploy/steps.js';
import { lacksAccess } from './access.js';
import type { Reviewer } from './reviewer.js';

type Inputs = Partial<Values>;
type Plan = (inputs: Inputs, context: ReadContext) => Promise<Planned<unknown, Inputs>>;
/** Given a step's own `plan`, the one that a preview calls. */
type Cover = (plan: Plan, reviewer: Reviewer, name: string) => Plan;

const NAMING = ['build', 'find-images'];
const IN_CLUSTER = ['validate', 'apply', 'rollout'];

const skipped = (skip: string) => ({ plan: null, predicted: {}, skip });

const without = (names: string[], context: ReadContext): ReadContext => ({
  ...context,
  steps: context.steps.filter((name) => !names.includes(name)),
});

/** Tries with the cluster, and then without. */
async function eitherWay<Value>({ sight }: Reviewer, context: ReadContext, work: (online: boolean) => Promise<Value>) {
  if (!(await sight.hasCluster(context))) return work(false);
  return work(true).catch((error: unknown) => {
    if (!lacksAccess(error)) throw error;
    sight.loseCluster(error, context);
    return work(false);
  });
}

// The registry and the key are asked for by the steps that can do without them.
const preflight: Cover = (plan, reviewer) => (inputs, context) =>
  eitherWay(reviewer, context, (online) =>
    plan(inputs, without([...NAMING, 'sign', ...(online ? [] : IN_CLUSTER)], context)),
  );

const naming: Cover = (_plan, reviewer) => async (_inputs, context) => {
  const named = await reviewer.nameImages(context);
  const states = named.map(({ image: { digest: _digest, ...image }, built }) => {
    const state = built === undefined ? 'could not be looked up' : built ? 'exists' : 'is not built yet';
    return `${referenceOf(image)} ${state}`;
  });
  return {
    plan: null,
    predicted: { images: named.map(({ image }) => image) },
    summary: states.join(', '),
    skip: named.length === 0 ? 'ship.yaml names no images' : undefined,
  };
};

const bump: Cover = (plan, reviewer) => (inputs, given) =>
  eitherWay(reviewer, given, async (online) => {
    const context = online ? given : without(IN_CLUSTER, given);
    const planned = await plan(inputs, context).catch((error: unknown) => {
      const undone = error instanceof ShipError && error.failure.reason === 'AlreadyUndone';
      if (!undone && !(error instanceof Superseded)) throw error;
      context.warn(`a deploy would not go ahead: ${error.message}`);
      return plan(inputs, { ...context, options: { ...context.options, retry: true } });
    });
    return { ...planned, details: undefined };
  });

const validate: Cover = (plan, reviewer) => async (inputs, context) => {
  const { project } = context;
  const alone = {
    ...context,
    project: { ...project, environment: { ...project.environment, delivery: 'none' as const } },
  };
  const planning = eitherWay(reviewer, context, (online) => plan(inputs, online ? context : alone));
  await reviewer.review(
    inputs.manifests ?? [],
    planning.then(({ predicted }) => predicted),
    context,
  );
  return planning;
};

const inCluster: Cover =
  (plan, { sight }, name) =>
  async (inputs, context) => {
    if (!(await sight.hasCluster(context))) return skipped('the cluster was not asked');
    try {
      // The preview has its own diffs.
      return { ...(await plan(inputs, context)), ...(name === 'apply' && { details: undefined }) };
    } catch (error) {
      if (!lacksAccess(error)) throw error;
      sight.miss(`The step ${name}`, error, context);
      return skipped('no access');
    }
  };

const inRegistry: Cover =
  (plan, { sight }, name) =>
  (inputs, context) =>
    plan(inputs, context).catch((error: unknown) => {
      // The want of a signature says nothing while the image, its registry or the key is missing.
      const isCertain =
        name === 'check-signatures' && sight.unchecked.size === 0 && inputs.images?.every(({ digest }) => digest);
      if (isCertain && !lacksAccess(error)) throw error;
      sight.miss(`The step ${name}`, error, context);
      return skipped('unchecked');
    });

const COVERS: Record<string, Cover> = {
  ...{ preflight, bump, validate },
  ...{ build: naming, 'find-images': naming },
  ...{ sbom: inRegistry, sign: inRegistry, 'check-signatures': inRegistry },
  ...{ configure: inCluster, apply: inCluster, 'find-applied': inCluster, rollout: inCluster, verify: inCluster },
};

/** The pipeline's own steps, each made to go on where it lacks access. */
export async function previewSteps(pipeline: DeployStep[], reviewer: Reviewer): Promise<DeployStep[]> {
  // A user's module, which is not loaded, may stand in for `build`.
  const namesImages = pipeline.some(({ task }) => NAMING.includes(task.name));
  const after = pipeline.findIndex(({ task }) => task.name === 'preflight') + 1;
  const steps = namesImages || after === 0 ? pipeline : pipeline.toSpliced(after, 0, await builtInStep('find-images'));
  return steps.map((step) => {
    const { task, user } = step;
    const cover = user ? user.job && inCluster : COVERS[task.name];
    const own: Plan = (inputs, context) => task.plan(inputs, context);
    const covered = cover ? cover(own, reviewer, task.name) : own;
    const plan: Plan = (inputs, context) => covered(inputs, reviewer.sight.lenient(context));
    const wants = [...(task.wants ?? []), ...(task.name === 'validate' ? ['source'] : [])];
    return { ...step, task: { ...task, wants, plan } as AnyTask };
  });
}

/** As "migrate: jobs/migrate.yaml (irreversible)". A command's arguments may hold anything, and are left out. */
export function describeUserStep({ name, run, job, uses, irreversible }: UserStep): string {
  return `${name}: ${run?.[0] ?? job ?? uses}${irreversible ? ' (irreversible)' : ''}`;
}
