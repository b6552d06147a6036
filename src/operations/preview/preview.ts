import type { UserStep } from '../../config/pipeline-file.js';
import { referenceOf } from '../../image/image.js';
import { RegistryError } from '../../image/registry/errors.js';
import { hasStatus } from '../../kubernetes/cluster.js';
import type { Planned } from '../../pipeline/task.js';
import { ShipError } from '../../system/errors.js';
import { NetworkError } from '../../system/http/network-error.js';
import type { ReadContext, RunAccess } from '../../tasks/context.js';
import { type AnyTask, type RunStep, reaches } from '../../tasks/roles.js';
import type { Values } from '../../tasks/values.js';
import type { Setting } from '../clients.js';
import { deploy } from '../deploy/deploy.js';
import type { Control, Performed } from '../perform.js';
import { completeSteps, supplierOf } from '../steps.js';
import { type BaseChoice, Reviewer } from './reviewer.js';

/** The dry run, made to go on without access, with what a reviewer needs besides. */
export async function preview(
  releases: (Setting & { pipeline: RunStep[] })[],
  control: Control,
  base: BaseChoice,
): Promise<Performed[]> {
  const intent = { action: 'preview' } as const;
  const reviewed = releases.map((release) => ({ ...release, reviewer: new Reviewer(base) }));
  const requests = reviewed.map(({ pipeline, reviewer, ...setting }) => {
    const steps = previewSteps(completeSteps(pipeline, setting.project.environment, intent), reviewer);
    return { ...setting, intent, steps, values: {} };
  });
  const performed = await deploy(requests, control);
  return reviewed.map((release, index) => withReport(performed[index] as Performed, release));
}

function withReport(
  { result, error }: Performed,
  { project: { environment }, pipeline, reviewer }: Setting & { pipeline: RunStep[]; reviewer: Reviewer },
): Performed {
  const report = reviewer.report();
  if (!report) return { result, error };
  const { changes, ...facts } = report;
  const userSteps = pipeline.flatMap(({ user }) => (user ? [describeUserStep(user)] : []));
  return {
    result: {
      ...result,
      changes: changes.map(({ action, kind, namespace, name }) => ({ action, kind, namespace, name })),
      preview: { release: environment.release, ...facts, userSteps },
    },
    error,
  };
}

type Inputs = Partial<Values>;
type Plan = (inputs: Inputs, context: ReadContext) => Promise<Planned<unknown, Inputs>>;
/** Given a step's own `plan`, the one that a preview calls. */
type Cover = (plan: Plan, reviewer: Reviewer, step: RunStep) => Plan;

// The steps that can do without these ask for them themselves.
const IMAGES: RunAccess[] = ['registry-read', 'registry-push', 'signing-key'];
const CLUSTER: RunAccess[] = ['cluster-read', 'cluster-write', 'pods', 'checks'];

const without = (dropped: RunAccess[], context: ReadContext): ReadContext => ({
  ...context,
  access: new Set([...context.access].filter((one) => !dropped.includes(one))),
});

/** Tries with the cluster, and then without. */
const offline: Cover =
  (plan, { unchecked }) =>
  async (inputs, context) => {
    const alone = () => plan(inputs, without([...IMAGES, ...CLUSTER], context));
    if (!(await unchecked.hasCluster(context))) return alone();
    return plan(inputs, without(IMAGES, context)).catch((error: unknown) => {
      if (!lacksAccess(error)) throw error;
      unchecked.loseCluster(error, context);
      return alone();
    });
  };

const skip: Cover =
  (plan, { unchecked }, step) =>
  async (inputs, context) => {
    const skipped = (why: string) => ({ plan: null, predicted: {}, skip: why });
    const inCluster = step.user !== undefined || reaches(step, ...CLUSTER);
    if (inCluster && !(await unchecked.hasCluster(context))) return skipped('the cluster was not asked');
    return plan(inputs, context).catch((error: unknown) => {
      // The want of a signature says nothing while the image, its registry or the key is missing.
      const isCertain =
        inCluster ||
        (reaches(step, 'public-key') && unchecked.notes.size === 0 && inputs.images?.every(({ digest }) => digest));
      if (isCertain && !lacksAccess(error)) throw error;
      unchecked.note(`The step ${step.task.name}`, error, context);
      return skipped(inCluster ? 'no access' : 'unchecked');
    });
  };

const naming: Cover = (_plan, reviewer) => async (_inputs, context) => {
  const named = await reviewer.nameImages(context);
  const states = named.map(({ image: { digest: _digest, ...image }, built }) => {
    const state = built === undefined ? 'could not be looked up' : built ? 'exists' : 'is not built yet';
    return `${referenceOf(image)} ${state}`;
  });
  return {
    plan: null,
    predicted: {
      images: named.map(({ image }) => image),
      imageProvenance: Object.fromEntries(
        named.flatMap(({ image, built }) => (built === false ? [[image.name, {}]] : [])),
      ),
    },
    summary: states.join(', '),
    skip: named.length === 0 ? 'ship.yaml names no images' : undefined,
  };
};

const reviewed: Cover = (plan, reviewer, step) => async (inputs, context) => {
  const planning = offline(plan, reviewer, step)(inputs, context);
  await reviewer.review(
    inputs.manifests ?? [],
    planning.then(({ predicted }) => predicted),
    context,
  );
  return planning;
};

const givesOwn = ({ task, user }: RunStep, value: keyof Values) => !user && task.gives.includes(value);

/** The pipeline's own steps, each made to go on where it lacks access. */
function previewSteps(pipeline: RunStep[], reviewer: Reviewer): RunStep[] {
  // A user's module, which is not loaded, may stand in for `build`.
  const after = pipeline.findIndex((step) => givesOwn(step, 'source')) + 1;
  const supplier = after > 0 && !pipeline.some((step) => givesOwn(step, 'images')) && supplierOf('images');
  return (supplier ? pipeline.toSpliced(after, 0, supplier) : pipeline).map((step) => {
    const { task, roles } = step;
    const byRole = roles.withoutAccess && { offline, skip }[roles.withoutAccess];
    const cover = givesOwn(step, 'images') ? naming : givesOwn(step, 'changes') ? reviewed : byRole;
    const own: Plan = (inputs, context) => task.plan(inputs, context);
    const covered = cover ? cover(own, reviewer, step) : own;
    const plan: Plan = (inputs, context) => covered(inputs, reviewer.unchecked.lenient(context));
    return { ...step, task: { ...task, plan } as AnyTask };
  });
}

/** As "migrate: jobs/migrate.yaml (irreversible)". A command's arguments may hold anything, and are left out. */
function describeUserStep({ name, run, job, uses, irreversible }: UserStep): string {
  return `${name}: ${run?.[0] ?? job ?? uses}${irreversible ? ' (irreversible)' : ''}`;
}

/** Whether a step failed for what this job may not reach, rather than for something in the release. */
function lacksAccess(error: unknown): boolean {
  if (error instanceof NetworkError || error instanceof RegistryError || hasStatus(error, 401, 403)) return true;
  return error instanceof ShipError && ['Forbidden', 'Unauthorized', 'SecretMissing'].includes(error.failure.reason);
}
