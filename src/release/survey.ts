import type { Access, ApiError } from '../cluster/cluster.js';
import { type Failure, ShipError } from '../failure/error.js';
import { type Image, referenceOf } from '../image/image.js';
import type { Manifest } from '../manifests/manifest.js';
import type { Finding } from '../objects/finding.js';
import { type KubeObject, keyOf, refOf, typeOf } from '../objects/object.js';
import { accessToFollow } from '../rollout/describe.js';
import { subjectOf } from '../rollout/subject.js';
import type { Subject } from '../rollout/verdict.js';
import { accessFailure, accessKey, accessTo, accessToDeploy, deniedOf, verbsFor } from './access.js';
import type { Change, InventoryItem } from './change.js';
import { type Compared, compare, isJob } from './compare.js';
import type { ReadContext } from './context.js';
import { hashOf, marked, otherOwner, type ReleaseId } from './marks.js';
import { CRD, defines, findingOn, type Placed, place } from './placement.js';
import { findObsolete } from './prune.js';
import { findAutoscaled, replicasOf, withReplicas } from './replicas.js';

/** The release beside the cluster. */
export type Survey = {
  changes: Change[];
  findings: Finding[];
  /** The objects that already stand as wanted. */
  standing: Subject[];
  inventory: InventoryItem[];
  /** What stops a deploy, but not a dry run. */
  refusal?: Failure;
};

export async function releaseOf(context: ReadContext): Promise<ReleaseId> {
  return { namespace: await context.namespace(), name: context.project.environment.release };
}

/** Finds what applying `manifests` would change, and what the cluster has against that. Writes nothing. */
export async function survey(
  { manifests, images }: { manifests: readonly Manifest[]; images: readonly Image[] },
  context: ReadContext,
): Promise<Survey> {
  const [cluster, release, past] = await Promise.all([context.cluster(), releaseOf(context), context.past()]);
  const { placed, findings } = await place(manifests, cluster, release.namespace, context);
  findings.push(...strayed(placed, context));
  const unbuilt = images.filter(({ digest }) => !digest).map(referenceOf);
  const objects = placed.map(({ object }) => object);

  const asked = deniedOf(cluster, accessToDeploy(placed), context);
  const reading = (await context.live()).find(
    placed.filter(({ served }) => served).map(({ object }) => refOf(object)),
    context,
  );
  const [denied, live, isAutoscaled, deletions] = await Promise.all([
    asked,
    reading.catch(async (error: unknown) => {
      const lacking = await asked;
      throw lacking.some(({ verb }) => verb === 'get')
        ? new ShipError(accessFailure(lacking, cluster.identity.context))
        : error;
    }),
    findAutoscaled(objects, cluster, context),
    findObsolete(past.record.inventory, objects, release, context),
  ]);
  const deniedKeys = new Set(denied.map(accessKey));
  const isDenied = (access: Access) => deniedKeys.has(accessKey(access));
  const ran = new Map(past.record.inventory.map((item) => [keyOf(item), item.ran]));

  const results = await Promise.all(
    placed.map(async (one) => {
      const autoscaled = isAutoscaled(one.object) ? { replicas: replicasOf(one.object) } : undefined;
      const wanted = marked(autoscaled ? withReplicas(one.object, undefined) : one.object, release);
      const isFreshHome =
        past.madeNamespace && typeOf(wanted) === 'Namespace' && wanted.metadata.name === release.namespace;
      const found = isFreshHome ? undefined : live.get(keyOf(wanted));
      const hasRun = !found && ran.get(keyOf(wanted)) === hashOf(wanted);
      const mayTry = !(found ? ['patch'] : ['create', 'patch']).some((verb) => isDenied(accessTo(one, verb)));
      const unchecked = !one.served
        ? 'its CRD comes in this release'
        : mayTry
          ? undefined
          : 'no permission to ask the server';
      const compared: Compared = hasRun
        ? {}
        : await compare({ wanted, live: found, autoscaled, unchecked, unbuilt }, cluster, context);
      return { one, wanted, found, ...compared };
    }),
  );

  const changes = results.flatMap(({ change }) => change ?? []);
  for (const { one, wanted, found, change, refusal } of results) {
    const owner = found && !context.options.adopt && otherOwner(found, wanted, release);
    if (owner)
      findings.push(
        findingOn(
          one,
          'ownership',
          `belongs to ${owner}`,
          'Leave it out of this release, or take it over with --adopt.',
        ),
      );
    if (!change || !refusal) continue;
    change.unchecked = excuse(refusal, wanted, changes);
    if (!change.unchecked)
      findings.push({
        ...findingOn(one, 'admission', refusal.message, refusal.failure.remedy),
        reason: refusal.failure.reason,
      });
  }

  const lacking = [
    ...results.flatMap(({ one, change }) => (change ? verbsFor(change).map((verb) => accessTo(one, verb)) : [])),
    ...accessToFollow(objects.map(refOf)),
  ].filter(isDenied);
  return {
    changes: [...changes, ...deletions],
    findings,
    standing: results.flatMap(({ found, change }) => (found && !change ? [subjectOf(found, false)] : [])),
    inventory: [
      ...results.map(({ wanted }) => ({ ...refOf(wanted), ...(isJob(wanted) && { ran: hashOf(wanted) }) })),
      ...past.record.inventory.filter(({ step }) => step),
    ],
    refusal: lacking.length > 0 ? accessFailure(lacking, cluster.identity.context) : undefined,
  };
}

/** A dry run stores nothing, so the server refuses what rests on another object of the same release. */
function excuse(
  { status, message, failure }: ApiError,
  object: KubeObject,
  changes: readonly Change[],
): string | undefined {
  if (failure.reason === 'NamespaceMissing') return 'its namespace does not exist yet';
  if (changes.some((change) => typeOf(change) === CRD && change.object && defines(change.object, object)))
    return 'its CRD changes in this release';
  // Admission gives no code for this: the missing object is named only in the message.
  const missing = (status === 403 || status === 404) && /"([^"]+)" not found|with name (\S+) was found/.exec(message);
  const awaited =
    missing && changes.find(({ action, name }) => action === 'create' && name === (missing[1] ?? missing[2]));
  return awaited ? `it needs ${awaited.name}, which comes in this release` : undefined;
}

// Whoever asks for the namespace "test" must not reach production because the manifests say so.
function strayed(placed: readonly Placed[], { project, options }: ReadContext): Finding[] {
  const { namespace } = project.environment;
  const namespaced = placed.filter(({ resource }) => resource.namespaced);
  const [first] = namespaced;
  if (!namespace || !first || namespaced.some(({ object }) => object.metadata.namespace === namespace)) return [];
  const message = `goes to the namespace ${first.object.metadata.namespace}; nothing of this release goes to ${namespace}`;
  const finding = findingOn(
    first,
    'namespace',
    message,
    'Remove the namespace from the manifests, or name the same one for the release.',
  );
  return [{ ...finding, severity: options.namespace ? 'error' : 'warning' }];
}
