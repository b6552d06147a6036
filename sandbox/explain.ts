import { ShipError } from '../src/system/errors.js';

/** A failure as lines for a person. A bug keeps its stack. */
export function explain(error: unknown): string {
  if (!(error instanceof ShipError)) return error instanceof Error ? (error.stack ?? error.message) : String(error);
  const { message, logs = [], remedy = [] } = error.failure;
  return [`error: ${message}`, logs.map((line) => `  | ${line}`), remedy].flat().join('\n');
}
