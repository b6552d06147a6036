import { readHistory } from '../operations/inspect/history.js';
import { inspecting } from '../operations/inspect/inspection.js';
import { needsAttention, statusOf } from '../operations/inspect/status.js';
import { historyText, statusText } from '../report/status.js';
import type { Flags } from './flags.js';
import { printDocument, printWarnings } from './output.js';
import { loadSetting, NO_VARIABLES } from './setting.js';

export async function statusCommand([environment]: string[], flags: Flags & { check?: boolean }): Promise<number> {
  const status = await inspecting(await loadSetting(environment, flags, NO_VARIABLES), statusOf);
  printWarnings(status.warnings);
  printDocument(status, (colors) => statusText(status, colors), flags);
  return needsAttention(status, flags.check ?? false) ? 1 : 0;
}

export async function historyCommand([wanted]: string[], flags: Flags & { limit: number }): Promise<number> {
  return inspecting(await loadSetting(wanted, flags, NO_VARIABLES), async ({ context, warnings }) => {
    const environment = context.project.environment.name;
    const releases = (await readHistory(context)).entries.slice(0, flags.limit);
    printWarnings(warnings);
    const document = { outcome: 'done', environment, releases, warnings };
    printDocument(document, (colors) => historyText(environment, releases, colors), flags);
    return 0;
  });
}
