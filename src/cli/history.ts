import { readHistory } from '../operations/inspect/history.js';
import { inspecting } from '../operations/inspect/inspection.js';
import { historyText } from '../report/status.js';
import { printDocument, printWarnings } from './document.js';
import type { Flags } from './flags.js';
import { loadSetting } from './setting.js';

export async function historyCommand(wanted: string | undefined, flags: Flags & { limit: number }): Promise<number> {
  return inspecting(await loadSetting(wanted, flags), async ({ context, warnings }) => {
    const environment = context.project.environment.name;
    const releases = (await readHistory(context)).entries.slice(0, flags.limit);
    printWarnings(warnings);
    const document = { outcome: 'done', environment, releases, warnings };
    printDocument(document, (colors) => historyText(environment, releases, colors), flags);
    return 0;
  });
}
