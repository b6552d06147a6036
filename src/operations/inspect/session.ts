import type { ReadContext } from '../../tasks/run-context.js';
import { Clients, type Setting } from '../deploy/clients.js';

/** The steps whose view of the manifests and the namespace these commands share. */
export const READING_STEPS = ['bump', 'validate'];

/** The connections of a command that only reads. */
export type Session = { clients: Clients; context: ReadContext; warnings: string[] };

export function quietLogger(warnings: string[]) {
  const warn = (text: string) => void (warnings.includes(text) || warnings.push(text));
  return { signal: new AbortController().signal, progress() {}, log() {}, warn };
}

export async function withSession<Value>(
  setting: Omit<Setting, 'steps' | 'warn'>,
  work: (session: Session) => Promise<Value>,
): Promise<Value> {
  const warnings: string[] = [];
  const logger = quietLogger(warnings);
  const clients = new Clients({ ...setting, steps: READING_STEPS, warn: logger.warn });
  try {
    return await work({ clients, context: clients.read(logger), warnings });
  } finally {
    clients.close();
  }
}
