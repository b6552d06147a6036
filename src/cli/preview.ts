import { deployCommand } from './deploy.js';
import type { Flags } from './flags.js';

export function previewCommand(environment: string | undefined, flags: Flags): Promise<number> {
  return deployCommand(environment, { ...flags, dryRun: true, output: flags.output ?? 'markdown' });
}
