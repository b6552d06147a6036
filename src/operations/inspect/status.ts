import { type Environment, isDirect } from '../../config/project.js';
import { requireVariables } from '../../config/unset.js';
import type { Change } from '../../delivery/change.js';
import type { Bumped } from '../../delivery/delivery.js';
import { diffOf } from '../../delivery/describe.js';
import { commitsOf } from '../../image/commits.js';
import type { Image } from '../../image/image.js';
import { tagOf, versionOf } from '../../image/inputs.js';
import { sameContent } from '../../kubernetes/objects/server-set.js';
import { otherEnvironment } from '../../release/environment.js';
import type { Hold } from '../../release/hold.js';
import { holdIn } from '../../release/hold.js';
import { checkWorkingTree, manifestInputs } from '../../release/working-tree.js';
import { examine, type Health, type ObjectHealth, worstOf } from '../../rollout/examine.js';
import { type Failure, failureOf } from '../../system/errors.js';
import { once } from '../../system/once.js';
import type { ReadContext } from '../../tasks/context.js';
import { commitsOnly, deliveryOf } from '../../tasks/delivery.js';
import { readHold } from '../../tasks/hold.js';
import { inRecord, objectsInGit, renderWith } from '../../tasks/release-objects.js';
import { findCanaries, markCanaries } from './canaries.js';
import type { Usage, WarningEvent } from './events-and-usage.js';
import { eventsAndUsage } from './events-and-usage.js';
import { type Entry, readHistory } from './history.js';
import type { Inspection } from './inspection.js';

/** The document of `ship status --output json`. */
export type Status = {
  outcome: 'done';
  environment: string;
  delivery: Environment['delivery'];
  /** Absent where ship only commits. */
  context?: string;
  namespace?: string;
  health: Health;
  current?: Entry;
  /** The newest release, where it did not go through or is under way. */
  latest?: Entry;
  lockedBy?: string;
  hold?: Hold;
  objects: ObjectHealth[];
  /** Of the last hour, newest first. */
  events?: WarningEvent[];
  /** Absent where the metrics API does not answer. */
  usage?: Usage[];
  drift?: Drift;
  /** Why there is no `drift`. */
  driftUnknown?: Failure;
  warnings: string[];
};

/** `brief` leaves out drift, events and use. */
export async function statusOf({ context, warnings }: Inspection, brief = false): Promise<Status> {
  const { environment } = context.project;
  const direct = isDirect(environment);
  const { entries, record, lockedBy } = await readHistory(context);
  const taken = await otherEnvironment(record, context);
  if (taken) context.warn(`${taken.message}. ${taken.remedy}`);
  const current = entries.find((entry) => entry.current);
  const compares = !brief && (Boolean(current) || !direct);
  // Where Git is the record, it already names the images.
  const render = once(() => renderWith(direct ? (current?.images ?? []) : [], context));

  async function look() {
    if (commitsOnly(context)) return { objects: [] };
    const cluster = await context.cluster();
    const { subjects, mayBeAbsent, unseen } = record
      ? inRecord(record)
      : await objectsInGit((await render()).manifests, context);
    if (unseen) context.warn(`${unseen}, so its health is unchecked`);
    const namespace = await context.namespace();
    const canaries = await findCanaries(subjects, context);
    const all = [...subjects, ...canaries.map(({ ref }) => ref)];
    const [objects, { events, usage } = { events: undefined, usage: [] }] = await Promise.all([
      examine(cluster, all, { ...environment, ...context, mayBeAbsent, logs: false }),
      brief ? undefined : eventsAndUsage(cluster, all, namespace, context),
    ]);
    return {
      objects: markCanaries(objects, canaries),
      context: cluster.identity.context,
      namespace,
      events,
      usage: usage.length > 0 ? usage : undefined,
    };
  }

  const [{ objects, ...place }, hold, drift] = await Promise.all([
    look(),
    record ? holdIn(record) : readHold(context),
    // What runs, and how well, must still be told when the manifests cannot be read.
    compares &&
      driftOf(render(), current, context).then(
        (drift) => ({ drift }),
        (error: unknown) => ({ driftUnknown: failureOf(error) }),
      ),
  ]);
  const latest = entries[0] === current ? undefined : entries[0];
  return {
    outcome: 'done',
    environment: environment.name,
    delivery: environment.delivery,
    ...place,
    health: worstOf(objects),
    ...{ current, latest, lockedBy, hold, objects, ...drift, warnings },
  };
}

/** Whether someone must look. `strict` asks also for a release that is all there, and as Git has it. */
export function needsAttention({ health, current, latest, drift }: Status, strict: boolean): boolean {
  if (health === 'failing' || latest?.status === 'stuck' || latest?.status === 'interrupted') return true;
  const settled = current && health !== 'progressing' && latest?.status !== 'pending';
  return strict && !(settled && drift?.changes.length === 0 && drift.images.length === 0);
}

/** What stands between Git and the cluster. */
export type Drift = {
  /** The commit that the cluster was compared with. */
  source: string;
  /** The comparison took in uncommitted changes. */
  dirty?: true;
  /** What a deploy would do, new images aside. Under a controller, what that has yet to apply. */
  changes: (Pick<Change, 'action' | 'kind' | 'namespace' | 'name'> & { diff?: string })[];
  /** The images to which that commit gives another tag than the deployed one. */
  images: { name: string; deployed?: string; tag: string }[];
};

async function driftOf(rendered: Promise<Bumped>, current: Entry | undefined, context: ReadContext): Promise<Drift> {
  const [found, { commit }, { dirty }, images] = await Promise.all([
    rendered.then(async (bumped) => (await deliveryOf(context)).diff(bumped)),
    context.source().then((source) => source.state()),
    context
      .source()
      .then((source) =>
        checkWorkingTree(source, [manifestInputs(context.project, source.root)], { allowDirty: true, warn() {} }),
      ),
    newerImages(current?.images ?? [], context),
  ]);
  const changes = found.changes
    // An update that changes only ship's own marks is no difference to anyone.
    .filter(({ action, before, after, first }) => action !== 'update' || first?.length || !sameContent(before, after))
    .map((change) => {
      const { action, kind, namespace, name } = change;
      return { action, kind, namespace, name, diff: diffOf(change) || undefined };
    });
  return { source: commit, dirty: dirty || undefined, changes, images };
}

async function newerImages(deployed: Image[], { project, source }: ReadContext): Promise<Drift['images']> {
  requireVariables(project, 'images');
  const repository = await source();
  const all = await Promise.all(
    project.images.map(async (config) => {
      const running = deployed.find(({ name }) => name === config.name);
      if (!running) return [];
      const { sha, later } = await commitsOf(project, config, repository);
      const tag = versionOf(config) ?? tagOf(config, sha);
      return tag === running.tag || later.some((commit) => tagOf(config, commit) === running.tag)
        ? []
        : [{ name: config.name, deployed: running.tag ?? running.digest, tag }];
    }),
  );
  return all.flat();
}
