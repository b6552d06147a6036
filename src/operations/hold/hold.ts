import { isDirect, namesOf } from '../../config/project.js';
import { type Hold, holdNameOf, writeHold } from '../../release/hold.js';
import { type Failure, failureOf } from '../../system/errors.js';
import { branchOf, targetIn } from '../../tasks/delivery.js';
import { readHold } from '../../tasks/hold.js';
import type { Setting } from '../clients.js';
import { inspecting } from '../inspect/inspection.js';

/** What `ship hold` or `ship resume` did to one release in one cluster. */
export type HoldChange = {
  outcome: 'held' | 'resumed' | 'unchanged' | 'planned' | 'failed';
  name: string;
  cluster?: string;
  hold?: Hold;
  /** The hold that was lifted, or replaced. */
  previous?: Hold;
  /** Who runs a deploy that had the lock before the hold. */
  lockedBy?: string;
  failure?: Failure;
};

/** Without `hold`, lifts it. */
export async function setHold(setting: Setting, hold: Hold | undefined, dryRun: boolean): Promise<HoldChange> {
  const { environment } = setting.project;
  const which = namesOf(setting.project);
  return inspecting(setting, async ({ context, clients }): Promise<HoldChange> => {
    const previous = await readHold(context);
    if (previous && previous.reason === hold?.reason) return { outcome: 'unchanged', ...which, hold: previous };
    if (dryRun) return { outcome: hold || previous ? 'planned' : 'unchanged', ...which, hold, previous };
    const writer = clients.write(context);
    if (isDirect(environment)) {
      const { cluster, release } = await targetIn(writer);
      await writeHold(cluster, release, hold, context);
    } else await (await branchOf(writer)).setHold(holdNameOf(environment), hold && JSON.stringify(hold), context);
    if (!hold) return { outcome: previous ? 'resumed' : 'unchanged', ...which, previous };
    return { outcome: 'held', ...which, hold, previous, lockedBy: (await context.past()).heldBy };
  }).catch((error: unknown) => ({ outcome: 'failed', ...which, failure: failureOf(error) }));
}
