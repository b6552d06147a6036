import { isDirect } from '../config/project.js';
import { applyDelivery } from '../delivery/apply/delivery.js';
import type { Delivery, DeliveryReader } from '../delivery/delivery.js';
import { firstChecksumInGit } from '../delivery/gitops/releases.js';
import type { GitOpsTarget, InGit } from '../delivery/gitops/target.js';
import type { Target } from '../delivery/target.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import { checkOrderInGit, releaseNameOf } from '../release/order.js';
import { ShipError } from '../system/errors.js';
import type { Context, ReadContext } from './context.js';

export const COMMIT_ONLY = 'this environment only commits';

export const commitsOnly = ({ project }: ReadContext) => project.environment.delivery === 'none';

/** Whether Argo CD or Flux applies the release, and this run asks it. */
export const isFollowed = (context: ReadContext) =>
  !isDirect(context.project.environment) && !commitsOnly(context) && context.access.has('cluster-read');

/** The environment's delivery, given just the connections that it uses. A run without the cluster gets Git alone. */
export async function deliveryOf(context: Context): Promise<Delivery>;
export async function deliveryOf(context: ReadContext): Promise<DeliveryReader>;
export async function deliveryOf(given: ReadContext): Promise<DeliveryReader> {
  // A reader's clients cannot write, and its type hides the methods that would.
  const context = given as Context;
  const { project, options, undid, past } = context;
  const { environment } = project;
  if (commitsOnly(context) || !context.access.has('cluster-read'))
    return {
      isHere: false,
      preflight: async () => ({}),
      firstChecksum: async () =>
        isDirect(environment) ? async () => true : firstChecksumInGit(await inGitOf(context)),
      diff: async () => ({ changes: [], findings: [], standing: [], inventory: [] }),
    };
  if (!isDirect(environment)) {
    const [{ gitOpsDelivery }, target] = await Promise.all([
      import('../delivery/gitops/delivery.js'),
      gitOpsTargetOf(context),
    ]);
    return gitOpsDelivery({ ...target, undid }, options.namespace);
  }
  const [place, live] = await Promise.all([targetIn(context), context.live()]);
  const asked = { namespace: environment.namespace, byFlag: options.namespace !== undefined };
  const adopts = (object: KubeObject) => options.adopt || Boolean(context.moves?.mayTake(object));
  const target = { ...place, project, adopts, moving: context.moves?.away ?? [], asked, live, past, undid };
  const rollback = context.intent.action === 'rollback';
  if (environment.delivery === 'apply') return applyDelivery(target, rollback);
  return (await import('../delivery/helm/delivery.js')).helmDelivery(target, rollback);
}

type Connected<Client> = Omit<ReadContext, 'cluster'> & { cluster(): Promise<Client> };

export async function targetIn<Client>(context: Connected<Client>): Promise<Target<Client>> {
  const { signal, progress, log, warn } = context;
  const { release: name, deadlineMs, restarts, health, unchecked } = context.project.environment;
  const [cluster, namespace] = await Promise.all([context.cluster(), context.namespace()]);
  return {
    signal,
    progress,
    log,
    warn,
    deadlineMs,
    restarts,
    health,
    unchecked,
    lint: context.project.lint,
    cluster,
    release: { namespace, name },
  };
}

export async function gitOpsTargetOf<Client>(context: Connected<Client>): Promise<GitOpsTarget<Client>> {
  const [target, inGit, app, reader] = await Promise.all([
    targetIn(context),
    inGitOf(context),
    context.application(),
    context.controller(),
  ]);
  // It can write where the cluster's client can.
  const controller = reader as GitOpsTarget<Client>['controller'];
  return {
    ...inGit,
    ...target,
    app,
    controller,
    rendering: app.rendering,
    namespace: app.namespace ?? inGit.namespace,
  };
}

export async function inGitOf({ project, signal, ...context }: Omit<ReadContext, 'cluster'>): Promise<InGit> {
  const [branch, namespace] = await Promise.all([branchOf(context), context.namespace()]);
  return { project, branch, namespace, signal };
}

export async function branchOf<Branch>(context: { branch(): Promise<Branch | undefined> }): Promise<Branch> {
  const branch = await context.branch();
  if (branch) return branch;
  throw new ShipError({
    reason: 'NoBranch',
    message: 'the environment has no `git`, which this needs to find or revert a commit',
    remedy: 'Put `git` in ship.yaml, then run again.',
  });
}

/** Keeps `commit` from replacing a newer release that Git holds. */
export async function checkNotOlder(commit: string, context: ReadContext): Promise<void> {
  const { project, options, signal, warn } = context;
  const [branch, source] = await Promise.all([context.branch(), context.source()]);
  if (branch && !options.retry)
    await checkOrderInGit(commit, branch, { source, name: releaseNameOf(project.environment), signal, warn });
}
