import { readHistory } from '../operations/inspect/history.js';
import { needsAttention, statusOf } from '../operations/inspect/status.js';
import { historyText, statusText } from '../report/status.js';
import { worstOf } from '../rollout/examine.js';
import { printEach } from './each-release.js';
import type { Flags } from './flags.js';
import { loadAll, NO_VARIABLES } from './setting.js';

export async function statusCommand([environment]: string[], flags: Flags & { check?: boolean }): Promise<number> {
  const all = await printEach(await loadAll(environment, flags, NO_VARIABLES), flags, {
    read: statusOf,
    text: statusText,
    whole: (statuses) => ({ health: worstOf(statuses) }),
  });
  return all.some((status) => !status || needsAttention(status, flags.check ?? false)) ? 1 : 0;
}

export async function historyCommand([wanted]: string[], flags: Flags & { limit: number }): Promise<number> {
  const all = await printEach(await loadAll(wanted, flags, NO_VARIABLES), flags, {
    async read({ context, warnings }) {
      const releases = (await readHistory(context)).entries.slice(0, flags.limit);
      return { outcome: 'done', environment: context.project.environment.name, releases, warnings };
    },
    text: ({ environment, releases }, colors, width) => historyText(environment, releases, colors, width),
  });
  return all.includes(undefined) ? 1 : 0;
}
