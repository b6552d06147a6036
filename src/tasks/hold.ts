import { isDirect } from '../config/project.js';
import { ignoreForbidden } from '../kubernetes/cluster.js';
import { type Hold, heldFailure, holdIn, holdNameOf, parseHold } from '../release/hold.js';
import { recordOf } from '../release/record.js';
import { unlessAborted } from '../system/abort.js';
import type { Failure } from '../system/errors.js';
import type { ReadContext } from './context.js';
import { targetIn } from './delivery.js';

/** As of now. */
export async function readHold(context: ReadContext): Promise<Hold | undefined> {
  const { environment } = context.project;
  if (!isDirect(environment)) return parseHold(await (await context.branch())?.hold(holdNameOf(environment), context));
  const { cluster, release } = await targetIn(context);
  // Without that right a deploy is refused, with a list of all that it lacks.
  return holdIn(await cluster.get(recordOf(release), context).catch(ignoreForbidden));
}

/** Why this run may not deploy. A hold never stops an undo. Under the lock, the record that has it is read afresh. */
export async function holdRefusal(context: ReadContext): Promise<Failure | undefined> {
  const { project, access, intent, signal } = context;
  const direct = isDirect(project.environment);
  if (!access.has(direct ? 'cluster-write' : 'git-push') || intent.action === 'rollback') return undefined;
  const hold = direct ? holdIn((await unlessAborted(context.past(), signal)).record) : await readHold(context);
  return hold && heldFailure(hold, project.environment);
}
