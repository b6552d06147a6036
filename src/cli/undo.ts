import { rollback } from '../operations/rollback/rollback.js';
import { usage } from '../system/errors.js';
import type { Flags } from './flags.js';
import { watchRelease } from './screen.js';
import { loadSetting } from './setting.js';

export async function undoCommand(
  environment: string | undefined,
  flags: Flags & { to?: string; allowIrreversible?: boolean },
): Promise<number> {
  if (flags.to !== undefined && !/^[1-9]\d{0,8}$/.test(flags.to)) {
    throw usage(`--to takes a release's number, not "${flags.to}"`, 'See ship history.');
  }
  const setting = await loadSetting(environment, flags);
  const asked = { to: flags.to ? Number(flags.to) : undefined, allowIrreversible: flags.allowIrreversible ?? false };
  return watchRelease(setting.project, true, flags, (control) => rollback({ ...setting, ...control }, asked));
}
