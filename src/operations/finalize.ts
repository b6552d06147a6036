import { disown, pruneObjects } from '../delivery/prune.js';
import { nameOf, refOf } from '../kubernetes/objects/object.js';
import { isShared } from '../kubernetes/objects/ownership-labels.js';
import { inputsOfStep } from '../pipeline/task.js';
import { pick } from '../system/data.js';
import type { Logger } from '../system/logger.js';
import { someOf } from '../system/quantities.js';
import { targetIn } from '../tasks/delivery.js';
import type { RunStep } from '../tasks/roles.js';
import type { Run, RunRequest } from './run.js';
import { builtInStep } from './steps.js';

/** Whether the run has made a new release. */
export function hasChanged({ request: { values }, session, written, joint }: Run): boolean {
  const wrote =
    session.locked &&
    session.entries.some(({ step, builtIn }) => builtIn && builtInStep(step)?.roles.changes === 'cluster');
  return (
    Boolean(values.commit || wrote) || written.size > 0 || Boolean(values.changes?.length || joint.moves?.away.length)
  );
}

/** Pruning is ship's own work only under `apply`. */
const obsoleteIn = ({ project, values: { changes = [] } }: RunRequest) =>
  changes.flatMap(({ action, before }) =>
    action === 'delete' && before && project.environment.delivery === 'apply' ? [before] : [],
  );

function provenBy(run: Run) {
  const { inventory, verdicts, manifests, changes = [] } = run.request.values;
  return (
    inventory && {
      status: verdicts ? ('deployed' as const) : ('applied' as const),
      changed: hasChanged(run),
      foundObjects: changes.some((change) => change.action !== 'create' && !isShared(change)),
      // Each object stays in it until it is gone, in case this run is killed.
      inventory: [...inventory, ...obsoleteIn(run.request).map(refOf)],
      objects: manifests?.map(({ object }) => object),
    }
  );
}

/** Writes the release into the history as final. */
export async function finalize(run: Run): Promise<void> {
  const proven = provenBy(run);
  await (proven ? run.session.finalize(proven) : run.session.discard());
}

/** Writes down all that another run needs to do so. */
export async function recordPassed(run: Run): Promise<void> {
  const proven = provenBy(run);
  if (proven) await run.session.pass(proven);
}

/** Deletes what the release no longer has, once its rollout has been followed. */
export async function prune({ request, clients, joint, session: { locked } }: Run, logger: Logger): Promise<void> {
  const { inventory, verdicts } = request.values;
  if (locked && joint.moves?.away.length) await disown(joint.moves.away, await targetIn(clients.write(logger)));
  const obsolete = obsoleteIn(request);
  if (!locked || !inventory || !verdicts || obsolete.length === 0) return;
  logger.progress(`pruning ${someOf(obsolete.map(nameOf))}`);
  const used = await pruneObjects(obsolete.map(refOf), await targetIn(clients.write(logger)));
  await locked.store({ inventory: [...inventory, ...used] });
}

/** Does for those of `steps` that have run what must never happen to a release that is undone. */
export async function callWhenFinal(run: Run, steps: readonly RunStep[]): Promise<void> {
  const { values } = run.request;
  for (const step of values.verdicts ? steps.filter((one) => run.runner.finished.has(one)) : []) {
    const { task } = step;
    const own = pick(values, [...inputsOfStep(step), ...task.gives]);
    await task
      .whenFinal?.(own, run.clients.write(run.logger(task.name)))
      .catch((error: unknown) => run.runner.stop(task.name, error));
  }
}
