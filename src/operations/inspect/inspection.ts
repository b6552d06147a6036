import type { ReadContext } from '../../tasks/context.js';
import { Clients, type Setting } from '../clients.js';

/** The connections of a command that runs no steps. Those of `context` only read. */
export type Inspection = { context: ReadContext; warnings: string[]; clients: Clients };

export function quietLogger(warnings: string[]) {
  const warn = (text: string) => void (warnings.includes(text) || warnings.push(text));
  return { signal: new AbortController().signal, progress() {}, log() {}, warn };
}

export async function inspecting<Value>(
  setting: Setting,
  work: (session: Inspection) => Promise<Value>,
): Promise<Value> {
  const warnings: string[] = [];
  const logger = quietLogger(warnings);
  const clients = new Clients(setting, {
    intent: { action: 'inspect' },
    access: new Set(['manifests', 'cluster-read']),
    warn: logger.warn,
  });
  try {
    return await work({ context: clients.read(logger), warnings, clients });
  } finally {
    clients.close();
  }
}
