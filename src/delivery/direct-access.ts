import type { Access } from '../kubernetes/cluster.js';
import { isNeverDeleted } from '../kubernetes/objects/ownership-labels.js';
import { render } from '../manifests/render.js';
import { accessToCheck } from '../rollout/checks/checks.js';
import type { Failure } from '../system/errors.js';
import type { ReadContext } from '../tasks/run-context.js';
import { accessFailure, accessToDelete, accessToDeploy, accessToRecord, deniedOf } from './access.js';
import { place } from './placement.js';
import { leftBehind } from './prune.js';

/** Reaches the cluster, and checks that the lock and the record can be kept there. */
export async function checkDirectAccess(context: ReadContext): Promise<{ where: string; refusal?: Failure }> {
  const [cluster, namespace] = await Promise.all([context.cluster(), context.namespace()]);
  const { identity } = cluster;
  const where = `context ${identity.context}, namespace ${namespace}`;
  const checks = context.steps.includes('verify') ? context.project.environment.verify : [];
  const needed = [...accessToRecord(namespace), ...accessToCheck(checks, namespace)];
  const denied = await deniedOf(cluster, needed, context);
  if (denied.length === 0 || !context.steps.includes('apply')) return { where };
  // The run will stop before validate, so this is the one chance to list the rest.
  const rest = await accessToObjects(context).catch(() => []);
  return { where, refusal: accessFailure(await deniedOf(cluster, [...needed, ...rest], context), identity.context) };
}

async function accessToObjects(context: ReadContext): Promise<Access[]> {
  const { dir, environment } = context.project;
  const namespace = await context.namespace();
  const manifests = await render({
    sources: environment.manifests,
    dir,
    namespace,
    release: environment.release,
    signal: context.signal,
  });
  const [cluster, { record }] = await Promise.all([context.cluster(), context.past()]);
  const { placed } = await place(manifests, cluster, namespace, context);
  const left = leftBehind(
    record.inventory,
    placed.map(({ object }) => object),
  ).filter((item) => !isNeverDeleted(item));
  return [...accessToDeploy(placed), ...(await accessToDelete(left, cluster, context))];
}
