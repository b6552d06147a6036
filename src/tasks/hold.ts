import { isDirect } from '../config/project.js';
import { ignoreForbidden } from '../kubernetes/cluster.js';
import { type Hold, heldFailure, holdIn, holdNameOf, parseHold } from '../release/hold.js';
import { recordOf } from '../release/record.js';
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

/** Why this run may not deploy. A hold never stops an undo. `read` is for a step that has the record at hand. */
export async function holdRefusal(context: ReadContext, read = readHold): Promise<Failure | undefined> {
  const { project, access, intent } = context;
  const deploys = access.has(isDirect(project.environment) ? 'cluster-write' : 'git-push');
  const hold = deploys && intent.action !== 'rollback' && (await read(context));
  return hold ? heldFailure(hold, project.environment) : undefined;
}

/** The record that was read under the lock has it, where there is one. */
export const holdUnderLock: typeof readHold = async (context) =>
  isDirect(context.project.environment) ? holdIn((await context.past()).record) : readHold(context);
