import { Halt, ShipError } from '../system/errors.js';
import { short } from '../system/sha.js';
import type { ReadContext } from '../tasks/run-context.js';

export class Superseded extends Halt {}

/** An older commit never replaces a newer one, and a bad release does not loop. `--retry` overrides both. */
export async function checkOrder(
  commit: string,
  deployed: readonly (string | undefined)[],
  context: ReadContext,
): Promise<void> {
  if (context.options.retry) return;
  const source = await context.source();
  for (const other of new Set(deployed)) {
    if (!other || other === commit) continue;
    const newer = await source.descends(other, commit);
    if (newer)
      throw new Superseded(
        `${short(other)} is already deployed, and is newer than ${short(commit)}; --retry deploys this one anyway`,
      );
    if (newer === undefined)
      context.warn(`cannot tell whether ${short(other)}, which is deployed, is newer than ${short(commit)}`);
  }

  const head = await source.ownHead();
  const { name, release } = context.project.environment;
  if (head?.release !== release || head.environment !== name) return;
  if (head.rollback || (head.reverts && head.reverts.cause !== 'interrupted')) {
    throw new ShipError({
      reason: 'AlreadyUndone',
      message: `HEAD is ship's own undo of ${short(commit)}, so this run would deploy that again`,
      remedy: 'Commit a fix, or run again with --retry.',
    });
  }
}
