import pLimit from 'p-limit';
import { setHold } from '../operations/hold/hold.js';
import type { Hold } from '../release/hold.js';
import { whoAmI } from '../release/holder.js';
import { holdText } from '../report/hold.js';
import { usage } from '../system/errors.js';
import { redact } from '../system/redact.js';
import type { Flags } from './flags.js';
import { printDocument } from './output.js';
import { AT_ONCE, loadReleases } from './selection.js';

const LONGEST_REASON = 1000;

export async function holdCommand([environment]: string[], flags: Flags & { reason?: string }): Promise<number> {
  const reason = flags.reason?.trim();
  if (!reason || reason.length > LONGEST_REASON)
    throw usage(
      reason ? `--reason is longer than ${LONGEST_REASON} characters` : 'a hold needs a reason, for whoever meets it',
      `Give one, as in: ship hold ${environment ?? 'production'} --reason "database upgrade"`,
    );
  return change(environment, () => ({ reason: redact(reason), by: whoAmI(), since: new Date().toISOString() }), flags);
}

export const resumeCommand = ([environment]: string[], flags: Flags) => change(environment, () => undefined, flags);

/** A cluster that cannot be reached does not keep the others from being held. */
async function change(wanted: string | undefined, holdOf: () => Hold | undefined, flags: Flags): Promise<number> {
  const settings = await loadReleases(wanted, flags);
  // Only now are the variables known that are secret.
  const hold = holdOf();
  const releases = await pLimit(AT_ONCE).map(settings, (setting) => setHold(setting, hold, flags.dryRun ?? false));
  const { name: environment } = settings[0].project.environment;
  const worst = releases.find(({ failure }) => failure) ?? releases.find(({ outcome }) => outcome !== 'unchanged');
  const { outcome, failure, previous, hold: held } = worst ?? releases[0] ?? {};
  const document = { outcome, environment, hold: held, previous, failure, releases };
  printDocument(document, (colors) => holdText(environment, releases, colors, process.stdout.columns), flags);
  return failure ? 1 : 0;
}
