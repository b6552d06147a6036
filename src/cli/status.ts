import { inspecting } from '../operations/inspect/inspection.js';
import { needsAttention, statusOf } from '../operations/inspect/status.js';
import { statusText } from '../report/status.js';
import { printDocument, printWarnings } from './document.js';
import type { Flags } from './flags.js';
import { loadSetting } from './setting.js';

export async function statusCommand(
  environment: string | undefined,
  flags: Flags & { check?: boolean },
): Promise<number> {
  const status = await inspecting(await loadSetting(environment, flags), statusOf);
  printWarnings(status.warnings);
  printDocument(status, (colors) => statusText(status, colors), flags);
  return needsAttention(status, flags.check ?? false) ? 1 : 0;
}
